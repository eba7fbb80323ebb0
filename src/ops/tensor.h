// The narrow part of LibTorch that nearly every file above the kernels needs. Its whole headers are slow to compile.
#pragma once

#include <ATen/TensorOperators.h>
#include <ATen/core/Tensor.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/zeros.h>

#include <span>
#include <vector>

namespace convoy {

using at::Tensor;

// For reading only, and only while `values` lasts.
template <class T>
Tensor view_of(std::span<const T> values) {
  // NOLINTNEXTLINE(*-const-cast)
  return at::from_blob(const_cast<T*>(values.data()), {std::ssize(values)}, c10::CppTypeToScalarType<T>::value);
}

template <class T>
Tensor to_tensor(const std::vector<T>& values, at::Device device = at::kCPU) {
  const Tensor view = view_of<T>(values);
  return view.to(device, view.scalar_type(), /*non_blocking=*/false, /*copy=*/true);
}

template <class T>
std::vector<T> to_vector(const Tensor& tensor) {
  const Tensor dense = tensor.to(at::kCPU, c10::CppTypeToScalarType<T>::value).contiguous();
  return {dense.const_data_ptr<T>(), dense.const_data_ptr<T>() + dense.numel()};
}

// In at least fp32, for sums and softmaxes.
inline Tensor widened(const Tensor& x) { return x.scalar_type() == at::kBFloat16 ? x.to(at::kFloat) : x; }

// A dimension's size, as the kernels count.
inline int extent(const Tensor& x, int dimension) { return static_cast<int>(x.size(dimension)); }

}  // namespace convoy
