// Tensor-core arithmetic on 16 x 16 matrices held by one warp. An array of them is a 16-row strip.
#pragma once

#include <cuda_bf16.h>

#include <cstdint>

namespace convoy::kernels::mma {

using bf16 = __nv_bfloat16;

// A row in shared memory. The padding spreads any 8 consecutive rows over all banks.
template <int Width>
using Row = bf16[Width + 8];

// Each lane holds 8 elements: 4 from a row in the upper half, 4 from a row in the lower half.
struct Sum {
  float at[8];
};
struct Operand {
  uint32_t pair[4];
};  // The same elements in the same order, as bf16.

__device__ inline int lane() { return threadIdx.x % 32; }
__device__ constexpr int half_of(int element) { return element / 2 % 2; }
__device__ inline int row_in(int half) { return 8 * half + lane() / 4; }
__device__ inline int column_of(int element) { return element / 4 * 8 + lane() % 4 * 2 + element % 2; }

// Four neighbouring lanes share a row.
__device__ inline float row_max(float x) {
  x = fmaxf(x, __shfl_xor_sync(~0u, x, 1));
  return fmaxf(x, __shfl_xor_sync(~0u, x, 2));
}

__device__ inline float row_sum(float x) {
  x += __shfl_xor_sync(~0u, x, 1);
  return x + __shfl_xor_sync(~0u, x, 2);
}

// One instruction, where exp2f spends more on denormal results.
__device__ inline float fast_exp2(float x) {
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

// Starts copying 16 bytes from global to shared memory, or writing zeros if not `wanted`.
__device__ inline void copy_async(bf16* to, const bf16* from, bool wanted) {
  const uint32_t address = __cvta_generic_to_shared(to);
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(address), "l"(from), "r"(wanted ? 16 : 0)
               : "memory");
}

// Waits for the copies of the whole block.
__device__ inline void await_copies() {
  asm volatile("cp.async.wait_all;" ::: "memory");
  __syncthreads();
}

// Loads four 8 x 8 quarters; lane 8 i + r points at row r of quarter i.
template <bool Transposed>
__device__ Operand load_quarters(const bf16* row) {
  const uint32_t address = __cvta_generic_to_shared(row);
  uint32_t a, b, c, d;
  if constexpr (Transposed) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(a), "=r"(b), "=r"(c), "=r"(d)
                 : "r"(address)
                 : "memory");
  } else {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(a), "=r"(b), "=r"(c), "=r"(d)
                 : "r"(address)
                 : "memory");
  }
  return {a, b, c, d};
}

// c += a b, with b's pairs in the instruction's order: those of its left 8 columns first.
__device__ inline void multiply_add(Sum& c, Operand a, Operand b) {
  for (int i = 0; i < 2; ++i) {
    asm volatile(
        "mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 "
        "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
        : "+f"(c.at[4 * i]), "+f"(c.at[4 * i + 1]), "+f"(c.at[4 * i + 2]), "+f"(c.at[4 * i + 3])
        : "r"(a.pair[0]), "r"(a.pair[1]), "r"(a.pair[2]), "r"(a.pair[3]), "r"(b.pair[2 * i]), "r"(b.pair[2 * i + 1]));
  }
}

__device__ inline Operand to_bf16(const Sum& x) {
  Operand result;
  for (int i = 0; i < 4; ++i) {
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(result.pair[i]) : "f"(x.at[2 * i + 1]), "f"(x.at[2 * i]));
  }
  return result;
}

template <int N>
__device__ void load(Operand (&strip)[N], const Row<16 * N>* rows) {
  for (int n = 0; n < N; ++n) strip[n] = load_quarters<false>(&rows[lane() % 16][16 * n + lane() / 16 * 8]);
}

template <int N>
__device__ void store(Row<16 * N>* rows, const Sum (&strip)[N]) {
  for (int n = 0; n < N; ++n) {
    const Operand x = to_bf16(strip[n]);
    for (int i = 0; i < 8; i += 2) {
      reinterpret_cast<uint32_t&>(rows[row_in(half_of(i))][16 * n + column_of(i)]) = x.pair[i / 2];
    }
  }
}

// The dot product of each row of `strip` with each of 16 `rows`.
template <int N>
__device__ Sum dot_products(const Operand (&strip)[N], const Row<16 * N>* rows) {
  const bf16* row = &rows[lane() / 16 * 8 + lane() % 8][lane() / 8 % 2 * 8];
  Sum result = {};
  for (int n = 0; n < N; ++n) multiply_add(result, strip[n], load_quarters<false>(row + 16 * n));
  return result;
}

// Adds to each row of `strip` its own weighted sum of 16 `rows`.
template <int N>
__device__ void add_weighted(Sum (&strip)[N], const Sum& weights, const Row<16 * N>* rows) {
  const bf16* row = &rows[lane() % 16][lane() / 16 * 8];
  const Operand rounded = to_bf16(weights);
  for (int n = 0; n < N; ++n) multiply_add(strip[n], rounded, load_quarters<true>(row + 16 * n));
}

template <int N>
__device__ void scale_rows(Sum (&strip)[N], const float (&factor)[2]) {
  for (int n = 0; n < N; ++n) {
    for (int i = 0; i < 8; ++i) strip[n].at[i] *= factor[half_of(i)];
  }
}

}  // namespace convoy::kernels::mma
