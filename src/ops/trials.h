// Compares kernels with their ops' LibTorch forms. The tests do, and so does every start on a GPU: users have cards
// that the kernels were never tried on.
#pragma once

#include <string>

#include "ops/forms.h"

namespace convoy::ops {

struct TrialShape {
  int width = 64, heads = 2, vocabulary = 203;
  int sentences = 11, longest = 19;
  uint64_t seed = 1;
};

// The worst relative error among the op's results and gradients, against a form of higher precision.
double kernel_error(Op op, at::Device device, const TrialShape& shape);

inline double allowed_error(at::Device device) { return kernel_precision(device) == at::kBFloat16 ? 3e-2 : 1e-4; }

struct KernelFault {
  Op op;
  std::string what;
};

// The ops among `wanted` whose kernels fail or disagree.
std::vector<KernelFault> find_faulty_kernels(OpSet wanted, at::Device device, const TrialShape& shape);

}  // namespace convoy::ops
