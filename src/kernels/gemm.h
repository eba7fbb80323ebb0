// Matrix products, through oneDNN or cuBLASLt, with what LibTorch does not offer: a fused ReLU, and fp32 sums of bf16.
#pragma once

#include "kernels/common.h"

namespace convoy::kernels {

// A matrix, which may be a slice of a wider one.
template <class T>
struct Strided {
  T* data;
  int32_t stride;  // in elements
};

constexpr size_t kGemmWorkspaceBytes = size_t{32} << 20;

// a[m, k] b[k, n], accumulated in fp32. Exactly one of `output` and `total` is set.
template <class T>
struct Gemm {
  Strided<const T> a, b;
  bool a_transposed, b_transposed;  // stored as [k, m] and [n, k]
  int32_t m, n, k;
  Strided<T> output;     // = product + bias, then perhaps ReLU
  Strided<float> total;  // += product
  const T* bias;         // [n] or null
  bool relu;
  void* workspace;  // on a GPU: kGemmWorkspaceBytes
};

void run(const Gemm<float>& args);
void run(const Gemm<Bf16>& args, Stream stream);

}  // namespace convoy::kernels
