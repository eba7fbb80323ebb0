#pragma once

#include "checkpoints/checkpoint.h"
#include "models/pointer.h"
#include "ops/best_tokens.h"

namespace convoy {

// Where a model computes, and in what.
struct Hardware {
  at::Device device = at::kCPU;
  at::ScalarType precision = at::kFloat;
};

// A network with its output layer and tokenizer: all that a checkpoint holds of a model.
class Model {
 public:
  // The weights start as zeros.
  Model(ModelSettings settings, Codec codec, Hardware hardware, bool trainable);
  // For inference.
  Model(const StoredFolder& checkpoint, Hardware hardware);

  static ModelSettings settings_in(const StoredFolder& checkpoint);

  const ModelSettings& settings() const { return settings_; }
  const Codec& codec() const { return codec_; }
  at::Device device() const { return parameters_.master().device(); }
  ParameterSet& parameters() { return parameters_; }
  const ParameterSet& parameters() const { return parameters_; }
  const Network& network() const { return *network_; }
  Vocabularies vocabularies() const { return {codec_.source().size(), codec_.target().size(), settings_.pointer}; }
  bool attends() const { return attention_.has_value(); }
  // For its training batches.
  ShapeBuckets get_shape_buckets() const;
  int64_t parameter_count() const;
  // Of the matrix products in one update, forward and backward.
  double operations(int64_t source_tokens, int64_t target_tokens) const;

  // With teacher forcing. If `attention_map` is given and the model has one, it is left there: [target rows, longest
  // source].
  ops::Loss loss(const Batch& batch, ops::Noise noise = {}, Tensor* attention_map = nullptr) const;

  struct Prediction {
    ops::NextTokens next;
    Tensor attention;  // [rows, longest source], if the model attends()
  };
  // From the network's outputs. `source` is only needed if the model attends().
  Prediction predict(const Tensor& hidden, const Rows& rows, const PaddedSource& source) const;

 private:
  Tensor logits(const Tensor& hidden) const { return ops::linear(hidden, *output_weight_, output_bias_); }
  Pointer::Mixture mixture(const SourceAttention::Result& attended, const Rows& rows, const PaddedSource& source) const;

  ModelSettings settings_;
  Codec codec_;
  ParameterSet parameters_;
  std::unique_ptr<Network> network_;
  std::optional<SourceAttention> attention_;
  std::optional<Pointer> pointer_;
  Parameter *output_weight_ = nullptr, *output_bias_ = nullptr;
};

}  // namespace convoy
