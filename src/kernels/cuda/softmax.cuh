#pragma once

#include <cfloat>

#include "kernels/cuda/reduce.cuh"

namespace convoy::kernels {

// The bare instruction: __expf adds a rescaling for subnormal results, which do not matter here.
__device__ inline float fast_exp(float x) {
  float result;
  asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(x * 1.44269504f));
  return result;
}

// The denominator of a softmax, in one pass. exp_sum is relative to max, and is rescaled when max grows.
struct RunningSoftmax {
  float max = -FLT_MAX, exp_sum = 0;

  template <int kCount>
  __device__ void add(const float (&logits)[kCount]) {
    const float old_max = max;
    for (float logit : logits) max = fmaxf(max, logit);
    exp_sum *= fast_exp(old_max - max);
    for (float logit : logits) exp_sum += fast_exp(logit - max);
  }

  // Of all threads along the row. Every thread of the block must call it.
  __device__ RunningSoftmax reduce_row() const {
    const float row_maximum = row_max(max);
    return {row_maximum, row_sum(exp_sum * fast_exp(max - row_maximum))};
  }
};

}  // namespace convoy::kernels
