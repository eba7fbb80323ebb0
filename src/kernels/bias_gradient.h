#pragma once

#include "kernels/common.h"

namespace convoy::kernels {

template <class T>
struct BiasGradient {
  T* d_output;           // [rows, width]
  const T* relu_output;  // [rows, width] or null; where it is 0, d_output is first zeroed in place
  float* d_bias;         // [width], added to on CPUs
  float* partials;       // a GPU writes partial sums instead, [parts, width]
  int32_t rows, width, parts;
};

void run(const BiasGradient<float>& args);
void run(const BiasGradient<Bf16>& args, Stream stream);

}  // namespace convoy::kernels
