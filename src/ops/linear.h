#pragma once

#include "ops/parameters.h"

namespace convoy::ops {

enum class Activation : std::uint8_t { kNone, kRelu };

// x weight^T + bias, for x [rows, in] and weight [out, in]. `bias` may be null. With ReLU, the backward pass overwrites
// the result's gradient, so the result must have a single use.
Tensor linear(const Tensor& x, Parameter& weight, Parameter* bias = nullptr, Activation activation = Activation::kNone);

// The products behind it, for other ops' backward passes. They are outside autograd.
Tensor product(const Tensor& x, const Parameter& weight, const Parameter* bias,
               Activation activation = Activation::kNone);
Tensor input_gradient(const Tensor& d_output, const Parameter& weight);
void add_weight_gradient(const Tensor& d_output, const Tensor& x, Parameter& weight);
void add_bias_gradient(const Tensor& d_output, Parameter& bias, const Tensor& relu_output = {});

}  // namespace convoy::ops
