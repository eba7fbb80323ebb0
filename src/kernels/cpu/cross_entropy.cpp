#include "kernels/cross_entropy.h"

#include <cmath>

#include "kernels/cpu/simd.h"

namespace convoy::kernels {
namespace {

CONVOY_SIMD void one_row(const CrossEntropy<float>& args, int row) {
  float* x = row_of(args.logits, row, args.stride);
  const int target = args.targets[row], size = target < 0 ? 0 : args.vocabulary;
  std::fill(x + size, x + args.stride, 0.0F);
  args.nll[row] = args.hits[row] = 0;
  if (target < 0) return;

  const float max = max_of(x, size), target_logit = x[target];
  args.hits[row] = target_logit == max && std::find(x, x + target, max) == x + target ? 1 : 0;
  for (int i = 0; i < size; ++i) x[i] = fast_exp(x[i] - max);
  const float exp_sum = sum_of(size, [=](int i) { return x[i]; });
  args.nll[row] = std::log(exp_sum) + (max - target_logit);

  const float weight = 1 / static_cast<float>(*args.token_count), softmax_weight = weight / exp_sum;
  const float uniform_share = weight * args.smoothing / static_cast<float>(size);
  for (int i = 0; i < size; ++i) x[i] = x[i] * softmax_weight - uniform_share;
  x[target] -= weight * (1 - args.smoothing);
}

}  // namespace

void run(const CrossEntropy<float>& args) {
#pragma omp parallel for if (int64_t{args.rows} * args.stride > kWorthThreads)
  for (int row = 0; row < args.rows; ++row) one_row(args, row);
}

}  // namespace convoy::kernels
