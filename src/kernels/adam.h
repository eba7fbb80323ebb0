// AdamW over flat buffers, after clipping the gradient's global norm; both as PyTorch defines them. It also keeps a
// moving average of the weights and zeroes the gradient. A norm that is not finite skips the step.
#pragma once

#include <cmath>

#include "kernels/common.h"

namespace convoy::kernels {

constexpr int kAdamNormParts = 1024;

// Lives beside the weights, and starts as zeros.
struct AdamState {
  int32_t steps;           // applied; the bias corrections count these
  int32_t skipped;         // not applied
  int32_t streak;          // skipped in a row just now
  int32_t longest_streak;  // so that a host which looks only now and then misses none
};

struct AdamRule {
  float beta1, beta2, epsilon, weight_decay;
  float max_norm;       // infinity turns clipping off
  float average_decay;  // reached gradually, so that the average soon forgets the random start
};

// What a step needs besides each weight's own values. It is worked out once.
struct AdamFactors {
  float clip, decay, step_size, second_scale, average_rate;
};

template <class T>
struct Adam {
  float* master;
  T* working;  // on a GPU: master, rounded
  float *gradient, *first_moment, *second_moment;
  float* average;  // or null
  const float* learning_rate;
  AdamState* state;
  float* gradient_norm;   // before clipping
  float* scratch;         // [kAdamNormParts]
  int64_t count;          // a multiple of 8
  int64_t first_decayed;  // weight decay applies from here on; a multiple of 8
  AdamRule rule;
};

// Counts the step as applied or skipped.
CONVOY_HOST_DEVICE inline AdamFactors begin_step(const AdamRule& rule, AdamState& state, float norm, float rate) {
  if (!std::isfinite(norm)) {
    ++state.skipped;
    if (++state.streak > state.longest_streak) state.longest_streak = state.streak;
    return {};
  }
  state.streak = 0;
  const auto steps = static_cast<float>(++state.steps);
  // 1 - beta^steps, in a form that does not cancel in the first steps.
  const float first_correction = -expm1f(steps * logf(rule.beta1)),
              second_correction = -expm1f(steps * logf(rule.beta2));
  return {fminf(1, rule.max_norm / (norm + 1e-6F)), rate * rule.weight_decay, rate / first_correction,
          1 / sqrtf(second_correction), fmaxf(1 - rule.average_decay, 9 / (10 + steps))};
}

[[gnu::always_inline]] CONVOY_HOST_DEVICE inline void step_weight(const AdamRule& rule, const AdamFactors& factors,
                                                                  float gradient, float& weight, float& first,
                                                                  float& second) {
  // The moments of a rare word decay for thousands of steps, and subnormal numbers are slow on CPUs.
  constexpr float kNegligible = 1e-30F;
  const float clipped = gradient * factors.clip;
  const float m = rule.beta1 * first + (1 - rule.beta1) * clipped;
  const float v = rule.beta2 * second + (1 - rule.beta2) * clipped * clipped;
  first = fabsf(m) < kNegligible ? 0 : m;
  second = v < kNegligible ? 0 : v;
  weight -= factors.decay * weight + factors.step_size * m / (sqrtf(v) * factors.second_scale + rule.epsilon);
}

void run(const Adam<float>& args);
void run(const Adam<Bf16>& args, Stream stream);

}  // namespace convoy::kernels
