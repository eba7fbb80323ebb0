#include "models/source_attention.h"

#include <cmath>

#include "ops/padding.h"

namespace convoy {

PaddedSource::PaddedSource(const Tensor& encoded, const Rows& source)
    : memory(ops::pad(encoded, source)),
      padding(ops::real_places(source).logical_not().unsqueeze(1)),
      labels(ops::pad(source.labels, source).to(at::kLong)) {}

SourceAttention::SourceAttention(ParameterSet& parameters, const Network::Traits& network)
    : query_(parameters, "attention.query", network.memory, network.output, Bias::kWithout),
      // Normalised states are far larger than an LSTM's.
      scale_(network.has_attention ? 1 / std::sqrt(network.memory.size) : 1) {
  const Axis both = network.output.times(2);
  if (!network.has_attention) mix_.emplace(parameters, "attention.mix", network.output, both, Bias::kWithout);
}

SourceAttention::Result SourceAttention::operator()(const Tensor& hidden, const Rows& rows,
                                                    const PaddedSource& source) const {
  const Tensor& memory = source.memory;
  const Tensor scores = widened(ops::pad(query_(hidden), rows).bmm(memory.mT())) * scale_;
  const Tensor log_weights = scores.masked_fill(source.padding, ops::kMaskedScore).log_softmax(2);
  const Tensor context = ops::unpad(log_weights.exp().to(memory.scalar_type()).bmm(memory), rows);
  return {mix_ ? (*mix_)(at::cat({context, hidden}, 1)).tanh() : hidden, context, log_weights};
}

Tensor coverage_loss(const Tensor& log_weights, const Rows& rows) {
  const Tensor weights = log_weights.exp();
  return (weights.minimum(weights.cumsum(1) - weights).sum(2) * ops::real_places(rows)).sum();
}

}  // namespace convoy
