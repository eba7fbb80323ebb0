// A kernel is a struct of raw pointers and sizes, and run() launches it: in fp32 on CPUs, or in bf16 on a GPU's stream.
// Matrices are dense and row-major unless they come with a stride. On a GPU, widths are multiples of 8 and matrices
// start on 16-byte boundaries. Every sum has a fixed order, so results repeat bit for bit.
#pragma once

#include <cstddef>
#include <cstdint>

#ifdef __CUDACC__
#define CONVOY_HOST_DEVICE __host__ __device__
#else
#define CONVOY_HOST_DEVICE
#endif

struct __nv_bfloat16;  // NOLINT(bugprone-reserved-identifier): CUDA's own name
struct CUstream_st;

namespace convoy::kernels {

using Bf16 = __nv_bfloat16;
using Stream = CUstream_st*;

}  // namespace convoy::kernels
