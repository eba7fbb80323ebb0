#include "kernels/adam.h"

#include <numeric>

#include "kernels/cpu/simd.h"

namespace convoy::kernels {
namespace {

CONVOY_SIMD float sum_of_squares(const float* values, int count) {
  return sum_of(count, [=](int i) { return values[i] * values[i]; });
}

CONVOY_SIMD void step_range(const Adam<float>& args, AdamFactors factors, int64_t first, int64_t last) {
  const AdamRule rule = args.rule;
  float *weights = args.master, *gradient = args.gradient, *firsts = args.first_moment, *seconds = args.second_moment;
#pragma omp simd
  for (int64_t i = first; i < last; ++i) {
    step_weight(rule, factors, gradient[i], weights[i], firsts[i], seconds[i]);
    gradient[i] = 0;
  }
  if (args.average == nullptr) return;
  for (int64_t i = first; i < last; ++i) args.average[i] += factors.average_rate * (weights[i] - args.average[i]);
}

}  // namespace

void run(const Adam<float>& args) {
  // The parts do not depend on the threads, so ranks with different numbers of cores clip alike and stay equal.
  const auto start_of = [&](int part) { return args.count / 8 * part / kAdamNormParts * 8; };
#pragma omp parallel for
  for (int part = 0; part < kAdamNormParts; ++part) {
    args.scratch[part] =
        sum_of_squares(args.gradient + start_of(part), static_cast<int>(start_of(part + 1) - start_of(part)));
  }
  const float norm = std::sqrt(std::accumulate(args.scratch, args.scratch + kAdamNormParts, 0.0F));
  *args.gradient_norm = norm;
  const AdamFactors decayed = begin_step(args.rule, *args.state, norm, *args.learning_rate);
  if (args.state->streak > 0) {
    std::fill_n(args.gradient, args.count, 0.0F);
    return;
  }

  AdamFactors undecayed = decayed;
  undecayed.decay = 0;
#pragma omp parallel for
  for (int part = 0; part < kAdamNormParts; ++part) {
    const int64_t middle = std::clamp(args.first_decayed, start_of(part), start_of(part + 1));
    step_range(args, undecayed, start_of(part), middle);
    step_range(args, decayed, middle, start_of(part + 1));
  }
}

}  // namespace convoy::kernels
