#pragma once

#include "kernels/dropout.h"
#include "ops/batch.h"

namespace convoy::ops {

// One use of dropout, on one side's rows. The default drops nothing.
struct DropoutSite {
  uint64_t seed = 0;
  Tensor update, keys;
  uint32_t site = 0, threshold = 0;

  kernels::Dropout for_kernel() const;
  // x times the mask, in plain LibTorch.
  Tensor applied_to(const Tensor& x) const;
};

// Numbers the uses of dropout in one forward pass. The default drops nothing.
class Noise {
 public:
  Noise() = default;
  Noise(uint64_t seed, double rate, const Batch& batch);

  DropoutSite next(const Rows& rows);

 private:
  DropoutSite next_;
};

Tensor dropout(const Tensor& x, const DropoutSite& site);

}  // namespace convoy::ops
