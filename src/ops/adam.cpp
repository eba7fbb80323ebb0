#include "ops/adam.h"

#include "ops/forms.h"
#include "ops/launch.h"

namespace convoy::ops {
namespace {

enum Counter : std::uint8_t { kSteps, kSkipped, kStreak, kLongestStreak, kCounters };
static_assert(sizeof(kernels::AdamState) == kCounters * sizeof(int32_t));

// Without the free first block.
Tensor weights_part(const Tensor& flat) { return flat.defined() ? flat.slice(0, ParameterSet::kBlock) : flat; }

void plain_step(ParameterSet& parameters, const AdamBuffers& buffers, const kernels::AdamRule& rule,
                const Tensor& rate) {
  const Tensor weights = weights_part(parameters.master()), gradient = weights_part(parameters.gradient());
  const Tensor first = weights_part(buffers.first_moment), second = weights_part(buffers.second_moment);
  const Tensor norm = gradient.norm(), finite = norm.isfinite(), skipped = finite.logical_not();
  buffers.gradient_norm.copy_(norm);
  const Tensor& counters = buffers.counters;
  counters[kSteps].add_(finite);
  counters[kSkipped].add_(skipped);
  counters[kStreak].add_(1).mul_(skipped);
  counters[kLongestStreak].clamp_min_(counters[kStreak]);

  // A skipped step is one that moves everything by zero, so that the host need not know.
  const Tensor steps = counters[kSteps].clamp_min(1).to(weights.scalar_type()), go = finite.to(weights.scalar_type());
  gradient.mul_((rule.max_norm / (norm + 1e-6)).clamp_max(1)).masked_fill_(skipped, 0);
  first.lerp_(gradient, go * (1 - rule.beta1));
  second.lerp_(gradient.square(), go * (1 - rule.beta2));
  const auto corrected = [&](const Tensor& moment, float beta) { return moment / -(steps * std::log(beta)).expm1(); };
  parameters.master().slice(0, parameters.first_matrix()).mul_(1 - go * rate * rule.weight_decay);
  weights.sub_(go * rate * corrected(first, rule.beta1) / (corrected(second, rule.beta2).sqrt() + rule.epsilon));
  if (buffers.average.defined()) {
    weights_part(buffers.average).lerp_(weights, go * (9 / (10 + steps)).clamp_min(1 - rule.average_decay));
  }
  parameters.refresh_working();
  gradient.zero_();
}

}  // namespace

AdamBuffers::AdamBuffers(const ParameterSet& parameters, bool averaging)
    : first_moment(parameters.master().new_zeros(parameters.master().sizes())),
      second_moment(first_moment.clone()),
      average(averaging ? parameters.master().clone() : Tensor()),
      counters(first_moment.new_zeros({kCounters}, at::kInt)),
      gradient_norm(first_moment.new_zeros({1})) {}

Tensor AdamBuffers::skipped() const { return counters[kStreak] > 0; }

void adam_step(ParameterSet& parameters, const AdamBuffers& buffers, const kernels::AdamRule& rule,
               const Tensor& learning_rate) {
  if (!uses_kernel(Op::kAdam, parameters.working())) return plain_step(parameters, buffers, rule, learning_rate);
  const Tensor scratch = parameters.master().new_empty({kernels::kAdamNormParts});
  launch(parameters.working(), [&]<class T>() {
    return kernels::Adam<T>{.master = raw(weights_part(parameters.master())),
                            .working = raw(weights_part(parameters.working())),
                            .gradient = raw(weights_part(parameters.gradient())),
                            .first_moment = raw(weights_part(buffers.first_moment)),
                            .second_moment = raw(weights_part(buffers.second_moment)),
                            .average = raw(weights_part(buffers.average)),
                            .learning_rate = raw(learning_rate),
                            .state = raw(buffers.counters),
                            .gradient_norm = raw(buffers.gradient_norm),
                            .scratch = raw(scratch),
                            .count = parameters.master().numel() - ParameterSet::kBlock,
                            .first_decayed = parameters.first_matrix() - ParameterSet::kBlock,
                            .rule = rule};
  });
}

}  // namespace convoy::ops
