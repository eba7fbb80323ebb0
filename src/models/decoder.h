#pragma once

#include "models/model.h"

namespace convoy {

// Steps a model through a batch of hypotheses: `width` of them for each sentence that is still being searched. Each
// carries its own state. Only the first step and keep() wait for the device or move that state, so the steps between
// them can be one CUDA graph.
class Decoder {
 public:
  Decoder(const Model& model, const Batch& sources, int width, int max_steps);

  // Both are int32 [hypotheses]: the last token of each, or the end mark at the start, and its position.
  Model::Prediction step(const Tensor& tokens, const Tensor& positions);
  // Follows each step. Hypothesis i goes on from hypothesis parents[i], of the same sentence.
  void reorder(const Tensor& parents);
  // Drops all sentences but these, given by their places among the present ones, in order.
  void keep(const std::vector<int64_t>& places);

 private:
  void lay_out();
  Model::Prediction advance(const Tensor& tokens, const Tensor& positions);

  const Model& model_;
  Rows source_;
  int full_width_;
  bool has_kv_cache_, is_first_step_ = true;
  int width_ = 1;               // in the first step: a sentence's hypotheses all start alike, so one stands for them
  std::vector<int64_t> slots_;  // of the present sentences
  NetworkState state_;
  std::vector<Tensor> next_recurrent_;  // from a step until reorder()
  PaddedSource padded_source_;
  Rows singles_, by_source_;
  ops::History history_;
};

// rows[i] = rows[indices[i]], in place.
inline void reorder_rows(const Tensor& rows, const Tensor& indices) { rows.copy_(rows.index_select(0, indices)); }

}  // namespace convoy
