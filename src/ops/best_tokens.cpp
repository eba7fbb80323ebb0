#include "ops/best_tokens.h"

#include <cmath>

#include "kernels/best_tokens.h"
#include "ops/forms.h"
#include "ops/launch.h"

namespace convoy::ops {

Tensor NextTokens::log_probabilities() const {
  const Tensor real = widened(scores.narrow(1, 0, vocabulary));
  return normalised ? real : real.log_softmax(1);
}

Tensor Bans::applied_to(const Tensor& log_probabilities) const {
  return log_probabilities.masked_fill((kinds.narrow(0, 0, log_probabilities.size(1)) & bans.unsqueeze(1)) != 0,
                                       -INFINITY);
}

BestTokens best_tokens(const NextTokens& next, const Bans& bans, int count) {
  const Tensor scores = next.scores.contiguous();
  if (scores.is_cuda() && next.normalised) {
    report_slow_path(Op::kBestTokens, "one model's own logits, with no copying or blocking of repeats");
  }
  // The kernels' time grows with the square of `count`.
  if (count > kMaxKernelTokenCount || !uses_kernel(Op::kBestTokens, scores, unless_aligned(scores.size(1)))) {
    const auto [values, tokens] = bans.applied_to(next.log_probabilities()).topk(count, 1);
    return {values.to(at::kFloat), tokens};
  }
  BestTokens best{scores.new_empty({scores.size(0), count}, at::kFloat),
                  scores.new_empty({scores.size(0), count}, at::kLong)};
  launch(scores, [&]<class T>() {
    return kernels::BestTokens<T>{.logits = raw(scores),
                                  .kinds = raw(bans.kinds),
                                  .bans = raw(bans.bans),
                                  .tokens = raw(best.tokens),
                                  .log_probabilities = raw(best.log_probabilities),
                                  .rows = extent(scores, 0),
                                  .vocabulary = next.vocabulary,
                                  .stride = extent(scores, 1),
                                  .count = count,
                                  .normalised = next.normalised};
  });
  return best;
}

}  // namespace convoy::ops
