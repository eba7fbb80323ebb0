// Gradients of vectors are column sums. A GPU's kernel leaves partial sums of each column, and SumPartials adds them
// up.
#pragma once

#include "kernels/common.h"

namespace convoy::kernels {

// totals[i] += the sum of the rows of partials[i], for each of up to three totals that is not null.
struct SumPartials {
  const float* partials;  // [3, parts, width]
  float* totals[3];
  int32_t parts, width;
};

void run(const SumPartials& args, Stream stream);

}  // namespace convoy::kernels
