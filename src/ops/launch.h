// From tensors to the kernels' raw pointers.
#pragma once

#include "kernels/gemm.h"
#include "ops/device.h"

namespace convoy::ops {

// A tensor's data as whatever pointer a kernel's field is; null for an undefined tensor.
struct Raw {
  void* data = nullptr;
  int32_t stride = 0;

  template <class T>
  operator T*() const {  // NOLINT(*-explicit-*)
    return static_cast<T*>(data);
  }

  template <class T>
  operator kernels::Strided<T>() const {  // NOLINT(*-explicit-*)
    return {static_cast<T*>(data), stride};
  }
};

inline Raw raw(const Tensor& x) {
  if (!x.defined()) return {};
  TORCH_INTERNAL_ASSERT(x.is_contiguous());
  return {x.data_ptr(), x.dim() == 0 ? 0 : extent(x, -1)};
}

// Some of a dense matrix's columns.
inline Raw columns(const Tensor& x, int first) {
  return x.defined() ? Raw{static_cast<char*>(raw(x).data) + first * x.element_size(), extent(x, 1)} : Raw{};
}

// Scratch that only a GPU's kernel needs.
inline Tensor gpu_scratch(const Tensor& like, at::IntArrayRef sizes) {
  return like.scalar_type() == at::kBFloat16 ? like.new_empty(sizes, at::kFloat) : Tensor();
}

// Runs a kernel that only a GPU has, on the device of `x`.
template <class Kernel>
void launch_on_gpu([[maybe_unused]] const Tensor& x, [[maybe_unused]] const Kernel& kernel) {
#ifdef CONVOY_CUDA
  run(kernel, current_stream(x.device()));
#endif
}

// Runs the kernel that `describe.operator()<T>()` returns, with T the element type of `x`.
template <class Describe>
void launch(const Tensor& x, Describe describe) {
  if (x.scalar_type() == at::kBFloat16) return launch_on_gpu(x, describe.template operator()<kernels::Bf16>());
  run(describe.template operator()<float>());
}

// Runs a kernel that serves models of any precision, on the device of `x`.
template <class Kernel>
void launch_untyped(const Tensor& x, const Kernel& kernel) {
  x.is_cuda() ? launch_on_gpu(x, kernel) : run(kernel);
}

}  // namespace convoy::ops
