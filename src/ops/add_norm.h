#pragma once

#include "ops/dropout.h"
#include "ops/parameters.h"

namespace convoy::ops {

struct Norm {
  Parameter *gain, *shift;

  // Without the padding.
  int width() const { return gain->axes[0].size; }
};

struct SumAndNormed {
  Tensor sum, normed;
};

Tensor layer_norm(const Tensor& x, Norm norm);

// sum = residual + dropout(branch + bias), and its layer_norm. It may overwrite `branch`.
SumAndNormed add_norm(const Tensor& residual, const Tensor& branch, Parameter& bias, const DropoutSite& site,
                      Norm norm);

}  // namespace convoy::ops
