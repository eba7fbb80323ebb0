#include "models/pointer.h"

#include <ATen/ops/constant_pad_nd.h>
#include <ATen/ops/log_sigmoid.h>

#include <cmath>

#include "ops/padding.h"

namespace convoy {

Pointer::Pointer(ParameterSet& parameters, const Network::Traits& network)
    : gate_(parameters, "pointer.gate", padded(1), network.output.times(2)) {}

Pointer::Mixture Pointer::operator()(const Tensor& logits, const SourceAttention::Result& attended, const Rows& rows,
                                     const PaddedSource& source) const {
  const Tensor gate = widened(gate_(at::cat({attended.context, attended.output}, 1)).narrow(1, 0, 1));
  return {.log_generate = at::log_sigmoid(gate) + widened(logits).log_softmax(1),
          .log_copy = at::log_sigmoid(-gate) + ops::unpad(attended.log_weights, rows),
          .copied = source.labels.index_select(0, rows.sentences.clamp_min(0))};
}

// Only the tokens that the source has need to leave the logarithms.
Tensor Pointer::Mixture::log_probabilities() const {
  Tensor all = at::constant_pad_nd(log_generate.detach(), {0, log_copy.size(1)}, -INFINITY);
  // Summed in fixed point: a GPU adds in no fixed order, which would change the rounding of floats from run to run.
  constexpr double kScale = 0x1p62;
  const Tensor terms = (log_copy.detach().exp() * kScale).to(at::kLong);
  const Tensor sums = terms.new_empty(all.sizes()).scatter_(1, copied, 0).scatter_add_(1, copied, terms);
  const Tensor by_copying = sums.gather(1, copied).to(all.scalar_type()) / kScale;
  return all.scatter_(1, copied, (all.gather(1, copied).exp() + by_copying).log());
}

ops::Loss Pointer::Mixture::loss(const Batch& batch, float smoothing) const {
  const int64_t vocabulary = log_generate.size(1);
  const Tensor labels = batch.target.labels.to(at::kLong).unsqueeze(1);
  const Tensor generated =
      log_generate.gather(1, labels.clamp(0, vocabulary - 1)).masked_fill(labels >= vocabulary, ops::kMaskedScore);
  const Tensor of_label =
      at::cat({generated, log_copy.masked_fill(copied != labels, ops::kMaskedScore)}, 1).logsumexp(1);
  return ops::loss_from(of_label, log_generate.mean(1), log_probabilities().argmax(1), batch, smoothing);
}

}  // namespace convoy
