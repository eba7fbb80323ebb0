// How ops join LibTorch's autograd. Activations' gradients flow through it as usual; parameters' gradients go straight
// into the flat fp32 buffer.
#pragma once

#include <array>

#include "ops/parameters.h"

namespace convoy::ops {

using Tensors = std::vector<Tensor>;

// From the outputs' gradients (dense, and undefined for an unused output) to the inputs'. It adds to the parameters'
// gradients itself.
using Backward = std::function<Tensors(const Tensors&)>;

bool wants_gradients();

// Returns `outputs`, which were computed outside autograd, as tensors that it can differentiate by calling `backward`.
// Inputs may be undefined, and parameters null.
Tensors differentiable(const Tensors& inputs, std::vector<Parameter*> parameters, Tensors outputs, Backward backward);

// Runs `work`, which adds to the gradient of `parameter`, beside the backward pass. It must hold its inputs by value.
void accumulate_gradient(const Parameter& parameter, std::function<void()> work);

// Adds a GPU kernel's partial sums, [vectors.size(), parts, width], to the gradients of up to three vectors, of which
// the last may be null. Does nothing if `partials` is undefined, as on CPUs.
void accumulate_partial_sums(const Tensor& partials, const std::array<const Parameter*, 3>& vectors);

// The backward pass. Work that is queued after it sees all parameters' gradients.
void run_backward(const Tensor& objective);

// A parameter's values for use in plain LibTorch code: `values` is its `working` or `master`.
Tensor tracked(Parameter& parameter, const Tensor& values);
inline Tensor tracked(Parameter& parameter) { return tracked(parameter, parameter.working); }

}  // namespace convoy::ops
