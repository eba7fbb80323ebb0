// Reductions in a fixed order, for blocks whose x runs along a row (in whole warps) and whose y
// runs over rows. They hold barriers: every thread of the block must call them.
#pragma once

#include "kernels/cuda/vectors.cuh"

namespace convoy::kernels {

// Replaces each of `values` by its combination over the threads of the same threadIdx.y.
template <int kCount, typename Combine>
__device__ void reduce_along_row(float (&values)[kCount], Combine combine) {
  for (float& value : values) {
    for (int step = kWarp / 2; step > 0; step /= 2) value = combine(value, __shfl_xor_sync(~0u, value, step));
  }
  const int warps = blockDim.x / kWarp;
  if (warps == 1) return;

  __shared__ float of_warp[1024 / kWarp][kCount];
  const int first = threadIdx.y * warps;
  if (threadIdx.x % kWarp == 0) {
    for (int i = 0; i < kCount; ++i) of_warp[first + threadIdx.x / kWarp][i] = values[i];
  }
  __syncthreads();
  for (int i = 0; i < kCount; ++i) values[i] = of_warp[first][i];
#pragma unroll 1
  for (int warp = 1; warp < warps; ++warp) {
    for (int i = 0; i < kCount; ++i) values[i] = combine(values[i], of_warp[first + warp][i]);
  }
  __syncthreads();  // the next call reuses of_warp
}

template <int kCount>
__device__ void sum_along_row(float (&values)[kCount]) {
  reduce_along_row(values, [](float a, float b) { return a + b; });
}

__device__ inline float row_sum(float value) {
  float values[] = {value};
  sum_along_row(values);
  return values[0];
}

__device__ inline float row_max(float value) {
  float values[] = {value};
  reduce_along_row(values, [](float a, float b) { return fmaxf(a, b); });
  return values[0];
}

// Sums `values` over threadIdx.y and stores the block's columns, at most `columns` of them, at `to`.
template <int kMaxThreads>
__device__ void store_column_sums(float* to, int columns, const Float8& values) {
  __shared__ __align__(16) float staged[8 * kMaxThreads];
  const int thread = threadIdx.y * blockDim.x + threadIdx.x, span = 8 * blockDim.x;
  store(staged + 8 * thread, values);
  __syncthreads();
  for (int column = thread; column < min(span, columns); column += blockDim.x * blockDim.y) {
    float sum = 0;
    for (int y = 0; y < blockDim.y; ++y) sum += staged[y * span + column];
    to[column] = sum;
  }
  __syncthreads();  // the next call reuses staged
}

}  // namespace convoy::kernels
