#pragma once

#include "kernels/adam.h"
#include "ops/parameters.h"

namespace convoy::ops {

// The moments and the average are laid out like the parameters' master buffer.
struct AdamBuffers {
  Tensor first_moment, second_moment;
  Tensor average;        // undefined if none is kept
  Tensor counters;       // a kernels::AdamState, as int32
  Tensor gradient_norm;  // [1]: of the last step, before clipping

  AdamBuffers(const ParameterSet& parameters, bool averaging);

  // Whether the last step was skipped, as a tensor: asking does not wait for the device.
  Tensor skipped() const;
};

// One step of kernels::Adam. `learning_rate` is a tensor of one float, so that a graph sees it change.
void adam_step(ParameterSet& parameters, const AdamBuffers& buffers, const kernels::AdamRule& rule,
               const Tensor& learning_rate);

}  // namespace convoy::ops
