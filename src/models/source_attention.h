#pragma once

#include <optional>

#include "models/layers.h"

namespace convoy {

// An encoded source, as all steps of a decoder read it.
struct PaddedSource {
  PaddedSource() = default;
  PaddedSource(const Tensor& encoded, const Rows& source);

  Tensor memory;   // [slots, longest source, width]
  Tensor padding;  // bool [slots, 1, longest source]
  Tensor labels;   // int64 [slots, longest source]: the token that copying each place gives
};

// One head of attention from a decoder's outputs to the source (Luong et al. 2015), whose weights are there to be used:
// for copying, for coverage, and for display.
class SourceAttention {
 public:
  // A network with attention of its own keeps its outputs as they are; another's are mixed with what they attend to.
  SourceAttention(ParameterSet& parameters, const Network::Traits& network);

  struct Result {
    Tensor output, context;  // [rows, width]
    Tensor log_weights;      // [slots, longest target, longest source], in at least fp32
  };

  Result operator()(const Tensor& hidden, const Rows& rows, const PaddedSource& source) const;

 private:
  Linear query_;
  std::optional<Linear> mix_;
  double scale_;
};

// How much each row attends to what its sentence's earlier rows have attended to, summed over the batch.
Tensor coverage_loss(const Tensor& log_weights, const Rows& rows);

}  // namespace convoy
