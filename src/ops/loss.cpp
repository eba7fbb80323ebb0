#include "ops/loss.h"

#include <ATen/ops/stack.h>

#include "base/arithmetic.h"
#include "kernels/cross_entropy.h"
#include "ops/backprop.h"
#include "ops/forms.h"
#include "ops/launch.h"
#include "ops/linear.h"

namespace convoy::ops {
namespace {

// Logits are made, turned into their gradient and used up a piece at a time. On CPUs a piece should stay in the cache,
// but each one costs a pass over the weights, so wide layers take more rows.
int64_t rows_at_once(const Tensor& hidden, const Parameter& weight) {
  const int64_t vocabulary = weight.working.size(0), width = hidden.size(1);
  const int64_t logits =
      hidden.is_cuda() ? 1 << 30 : std::clamp<int64_t>(vocabulary * width * width / 128, 3 << 20, 1 << 26);
  const int64_t most = std::max<int64_t>(logits / vocabulary, 8);
  return round_up(divide_up(hidden.size(0), divide_up(hidden.size(0), most)), 8);
}

}  // namespace

Loss loss_from(const Tensor& of_label, const Tensor& mean, const Tensor& likeliest, const Batch& batch,
               float smoothing) {
  const Tensor& labels = batch.target.labels;
  const Tensor real = labels >= 0, smoothed = -((1 - smoothing) * of_label + smoothing * mean);
  const Tensor by_row = at::stack({-of_label.detach() * real, (likeliest == labels).to(of_label.scalar_type())});
  return {(smoothed * real).sum() / batch.token_count[0], by_row.to(at::kFloat)};
}

Loss softmax_loss(const Tensor& hidden, Parameter& weight, Parameter* bias, const Batch& batch, float smoothing) {
  const int vocabulary = weight.axes[0].size;
  const Tensor& labels = batch.target.labels;
  if (!uses_kernel(Op::kLoss, hidden, unless_aligned(hidden.size(1)))) {
    const Tensor all = widened(linear(hidden, weight, bias).narrow(1, 0, vocabulary)).log_softmax(1);
    const Tensor of_label = all.gather(1, labels.clamp_min(0).to(at::kLong).unsqueeze(1)).squeeze(1);
    return loss_from(of_label, all.mean(1), all.argmax(1), batch, smoothing);
  }

  const Tensor by_row = hidden.new_empty({2, hidden.size(0)}, at::kFloat), states = hidden.detach();
  // Made beforehand: a block that outlived a piece would keep malloc from giving the next piece the same, cached
  // memory.
  Tensor d_states = wants_gradients() ? hidden.new_empty(hidden.sizes()) : Tensor();
  for (int64_t first = 0, step = rows_at_once(hidden, weight); first < hidden.size(0); first += step) {
    const auto piece_of = [&](const Tensor& x) { return x.slice(0, first, first + step); };
    if (first > 0 && wants_gradients()) wait_for_gradient_work(hidden.device());  // which frees the last piece
    const Tensor piece = piece_of(states), logits = product(piece, weight, bias);
    launch(logits, [&]<class T>() {
      return kernels::CrossEntropy<T>{.logits = raw(logits),
                                      .targets = raw(piece_of(labels)),
                                      .token_count = raw(batch.token_count),
                                      .nll = raw(piece_of(by_row[0])),
                                      .hits = raw(piece_of(by_row[1])),
                                      .rows = extent(logits, 0),
                                      .vocabulary = vocabulary,
                                      .stride = extent(logits, 1),
                                      .smoothing = smoothing};
    });
    if (!wants_gradients()) continue;
    if (bias != nullptr) add_bias_gradient(logits, *bias);
    add_weight_gradient(logits, piece, weight);
    const Tensor d_piece = input_gradient(logits, weight);
    if (step >= hidden.size(0)) {
      d_states = d_piece;  // the only piece, as is usual on a GPU, needs no copy
    } else {
      piece_of(d_states).copy_(d_piece);
    }
  }
  const auto backward = [d_states](const Tensors& /*one*/) { return Tensors{d_states}; };
  return {differentiable({hidden}, {}, {by_row[0][0]}, backward)[0], by_row};
}

}  // namespace convoy::ops
