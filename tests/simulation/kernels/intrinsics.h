// What the kernels use of CUDA C++ and its runtime, on emulated threads. Each kernel's file is compiled after this.
#pragma once

#include <cuda_bf16.h>
#include <cuda_runtime.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <utility>

#include "simulation/kernels/ptx.h"
#include "simulation/kernels/threads.h"
#include "simulation/runtime/launches.h"

namespace simulation {

template <class Kernel, class... Arguments>
cudaError_t launch(const cudaLaunchConfig_t* config, Kernel kernel, const Arguments&... arguments) {
  const Configuration configuration{config->gridDim, config->blockDim, config->dynamicSmemBytes,
                                    is_cooperative(*config)};
  return launch_kernel(reinterpret_cast<const void*>(kernel), *config,
                       [=] { run_grid(configuration, [&] { kernel(arguments...); }); });
}

template <class T>
struct DynamicShared {
  operator T*() const { return reinterpret_cast<T*>(place().shared); }
};

template <class T, class Combine>
T over_warp(T value, Combine combine) {
  for (const Words& other : share_in_warp({std::bit_cast<unsigned>(value)})) {
    value = combine(value, std::bit_cast<T>(other[0]));
  }
  return value;
}

}  // namespace simulation

#undef __shared__
#undef __grid_constant__
#define __shared__ static thread_local
#define __grid_constant__
#define __launch_bounds__(...)
#define threadIdx simulation::place().thread
#define blockIdx simulation::place().block
#define blockDim simulation::place().block_size
#define gridDim simulation::place().grid_size
#define cudaLaunchKernelEx simulation::launch
#define cudaFuncGetAttributes(attributes, kernel) \
  cudaFuncGetAttributes(attributes, reinterpret_cast<const void*>(kernel))
#define cudaFuncSetAttribute(kernel, ...) cudaFuncSetAttribute(reinterpret_cast<const void*>(kernel), __VA_ARGS__)
#define __expf expf

inline int min(int a, int b) { return std::min(a, b); }
inline int max(int a, int b) { return std::max(a, b); }
inline float rsqrtf(float x) noexcept { return 1 / std::sqrt(x); }
inline float __uint_as_float(unsigned bits) { return std::bit_cast<float>(bits); }
inline unsigned __float_as_uint(float x) { return std::bit_cast<unsigned>(x); }
inline int __clz(unsigned x) { return std::countl_zero(x); }
inline void __trap() { std::abort(); }

inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selector) {
  unsigned result = 0;
  for (int i = 0; i < 4; ++i) result |= ((uint64_t{high} << 32 | low) >> 8 * (selector >> 4 * i & 7) & 0xFF) << 8 * i;
  return result;
}

inline uint32_t __cvta_generic_to_shared(const void* pointer) {
  return static_cast<const std::byte*>(pointer) - simulation::place().shared;
}

inline void __syncthreads() { simulation::block_barrier(); }
inline int __syncthreads_count(bool vote) { return simulation::block_barrier(vote); }
inline bool __syncthreads_or(bool vote) { return simulation::block_barrier(vote) > 0; }
inline void __syncwarp() { simulation::share_in_warp({}); }

inline float __shfl_xor_sync(unsigned /*all*/, float value, int distance) {
  return __uint_as_float(simulation::share_in_warp({__float_as_uint(value)})[simulation::place().lane ^ distance][0]);
}

inline int __shfl_xor_sync(unsigned all, int value, int distance) {
  return __float_as_uint(__shfl_xor_sync(all, __uint_as_float(value), distance));
}

inline int __reduce_min_sync(unsigned /*all*/, int value) { return simulation::over_warp(value, min); }
inline int __reduce_max_sync(unsigned /*all*/, int value) { return simulation::over_warp(value, max); }

inline unsigned __ballot_sync(unsigned /*all*/, bool vote) {
  return simulation::over_warp(unsigned{vote} << simulation::place().lane, std::bit_or());
}

// In place of <cuda_pipeline.h>.
#define _CUDA_PIPELINE_H_
#define __pipeline_memcpy_async simulation::start_copy
#define __pipeline_commit simulation::commit_copies
#define __pipeline_wait_prior simulation::wait_for_copies
