// Every kernel gives a thread eight neighbouring columns: 16 bytes of bf16, the widest load there is.
// So widths are multiples of 8 and matrices start on 16-byte boundaries.
#pragma once

#include <cuda_bf16.h>

#include <cstdint>

#include "kernels/ceil_div.h"
#include "kernels/common.h"

namespace convoy::kernels {

constexpr int kWarp = 32;

// Index it only in loops of constant length, which unroll and so keep it in registers.
struct Float8 {
  float value[8];
  __device__ float& operator[](int i) { return value[i]; }
  __device__ float operator[](int i) const { return value[i]; }
};

// Eight bf16 as they lie in memory. Loading is apart from unpacking, which waits for the data,
// so that a thread can start all its loads first.
using Packed8 = uint4;

__device__ inline Packed8 load_packed(const Bf16* from) { return *reinterpret_cast<const Packed8*>(from); }

__device__ inline Float8 unpack(Packed8 packed) {
  const auto low = [](uint32_t pair) { return __uint_as_float(pair << 16); };
  const auto high = [](uint32_t pair) { return __uint_as_float(pair & 0xFFFF0000); };
  return {{low(packed.x), high(packed.x), low(packed.y), high(packed.y),  //
           low(packed.z), high(packed.z), low(packed.w), high(packed.w)}};
}

__device__ inline Packed8 pack(const Float8& x) {
  const auto pair = [&](int i) {
    const __nv_bfloat162 rounded = __floats2bfloat162_rn(x[i], x[i + 1]);
    uint32_t bits;
    memcpy(&bits, &rounded, sizeof bits);
    return bits;
  };
  return {pair(0), pair(2), pair(4), pair(6)};
}

__device__ inline Float8 load(const Bf16* from) { return unpack(load_packed(from)); }

__device__ inline Float8 load(const float* from) {
  const float4 a = reinterpret_cast<const float4*>(from)[0], b = reinterpret_cast<const float4*>(from)[1];
  return {{a.x, a.y, a.z, a.w, b.x, b.y, b.z, b.w}};
}

__device__ inline void store(Bf16* to, const Float8& x) { *reinterpret_cast<Packed8*>(to) = pack(x); }

__device__ inline void store(float* to, const Float8& x) {
  reinterpret_cast<float4*>(to)[0] = {x[0], x[1], x[2], x[3]};
  reinterpret_cast<float4*>(to)[1] = {x[4], x[5], x[6], x[7]};
}

__device__ inline Float8& operator+=(Float8& sum, const Float8& x) {
  for (int i = 0; i < 8; ++i) sum[i] += x[i];
  return sum;
}

}  // namespace convoy::kernels
