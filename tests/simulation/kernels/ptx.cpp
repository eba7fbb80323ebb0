#include "simulation/kernels/ptx.h"

#include <cuda_bf16.h>

#include <atomic>
#include <bit>
#include <cmath>
#include <cstring>
#include <thread>

#include "simulation/kernels/threads.h"

namespace simulation {
namespace {

// Lanes come in quads. A quad holds one row of an 8 x 8 matrix, and each of its lanes two neighbouring columns.
int quad() { return place().lane / 4; }
int first_column() { return place().lane % 4 * 2; }

float half_of(uint32_t pair, int half) { return std::bit_cast<float>(half == 0 ? pair << 16 : pair & 0xFFFF0000); }

uint32_t bits_of(float x) { return __nv_bfloat16_raw(__float2bfloat16_rn(x)).x; }

}  // namespace

void ptx(Instruction instruction, float& result, float x) {
  result = instruction.starts_with("ex2") ? std::exp2(x) : std::tanh(x);
}

void ptx(Instruction /*cvt*/, uint32_t& result, float high, float low) { result = bits_of(high) << 16 | bits_of(low); }

void ptx(Instruction /*cp.async*/, uint32_t shared_address, const void* from, int bytes) {
  start_copy(place().shared + shared_address, bytes > 0 ? from : nullptr, 16);
}

void ptx(Instruction /*cp.async.wait_all*/) {
  commit_copies();
  wait_for_copies(0);
}

void ptx(Instruction instruction, uint32_t& a, uint32_t& b, uint32_t& c, uint32_t& d, uint32_t shared_address) {
  Words row{};
  std::memcpy(row.data(), place().shared + shared_address, 16);
  const auto& rows = share_in_warp(row);  // lane 8 i + r brings row r of matrix i
  const bool transposed = instruction.find(".trans") != Instruction::npos;
  for (int first = 0; uint32_t* result : {&a, &b, &c, &d}) {
    const auto at = [&](int r, int column) { return rows[first + r][column / 2] >> column % 2 * 16 & 0xFFFF; };
    const auto own = [&](int i) {
      return transposed ? at(first_column() + i, quad()) : at(quad(), first_column() + i);
    };
    *result = own(1) << 16 | own(0);
    first += 8;
  }
}

void ptx(Instruction /*mma*/, float& c0, float& c1, float& c2, float& c3, uint32_t a0, uint32_t a1, uint32_t a2,
         uint32_t a3, uint32_t b0, uint32_t b1) {
  const auto& lanes = share_in_warp({a0, a1, a2, a3, b0, b1});
  for (int i = 0; float* sum : {&c0, &c1, &c2, &c3}) {
    const int lower = i / 2, column = first_column() + i % 2;
    for (int k = 0; k < 16; ++k) {
      *sum += half_of(lanes[4 * quad() + k % 8 / 2][lower + k / 8 * 2], k % 2) *
              half_of(lanes[4 * column + k % 8 / 2][4 + k / 8], k % 2);
    }
    ++i;
  }
}

void ptx(Instruction /*red*/, unsigned* counter) { ++std::atomic_ref(*counter); }

void ptx(Instruction /*ld*/, unsigned& value, unsigned* counter) {
  std::this_thread::yield();  // it is only used to wait for other blocks
  value = std::atomic_ref(*counter);
}

}  // namespace simulation
