// Parts that architectures share.
#pragma once

#include "models/network.h"
#include "ops/linear.h"
#include "ops/lstm.h"

namespace convoy {

// Glorot and Bengio's uniform start, for a matrix of these sizes.
Initial glorot(int outputs, int inputs);

constexpr float kLstmEmbeddingSpread = 0.1F;

enum class Bias : std::uint8_t { kWith, kWithout };

struct Linear {
  Linear(ParameterSet& parameters, const std::string& name, Axis outputs, Axis inputs, Bias with_bias = Bias::kWith);

  Tensor operator()(const Tensor& x, ops::Activation activation = ops::Activation::kNone) const {
    return ops::linear(x, *weight, bias, activation);
  }

  Parameter *weight, *bias;
};

// LSTM layers on embeddings, with dropout on each one's input.
class LstmStack {
 public:
  LstmStack(const Blueprint& blueprint, const std::string& name, Parameter& embedding, int layers, bool bidirectional);

  // The top layer's outputs. `states` holds each layer's hidden and cell state in turn: the initial ones, or none for
  // zeros, and then the final ones.
  Tensor operator()(const Rows& rows, std::vector<Tensor>& states, ops::Noise& noise) const;

  // Of each direction, with padding.
  int get_stored_width() const { return layers_[0][0].recurrent->axes[1].stored(); }

 private:
  struct Direction {
    Parameter *input, *recurrent, *bias;
  };

  Parameter& embedding_;
  std::vector<std::vector<Direction>> layers_;
};

}  // namespace convoy
