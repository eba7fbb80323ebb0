#pragma once

#include "models/source_attention.h"
#include "ops/loss.h"

namespace convoy {

// A pointer-generator (See et al. 2017): a gate mixes the vocabulary's softmax with copying what the decoder attends
// to. It works on logarithms in fp32, so that it is stable whatever the precision of the rest.
class Pointer {
 public:
  Pointer(ParameterSet& parameters, const Network::Traits& network);

  struct Mixture {
    Tensor log_generate;  // [rows, vocabulary]: the gate's share included
    Tensor log_copy;      // [rows, longest source]: likewise
    Tensor copied;        // int64 [rows, longest source]: the token that each source place gives

    // [rows, vocabulary + longest source], which has room for the source's outside words. It has no gradient.
    Tensor log_probabilities() const;
    ops::Loss loss(const Batch& batch, float smoothing) const;
  };

  // `logits` is [rows, vocabulary].
  Mixture operator()(const Tensor& logits, const SourceAttention::Result& attended, const Rows& rows,
                     const PaddedSource& source) const;

 private:
  Linear gate_;
};

}  // namespace convoy
