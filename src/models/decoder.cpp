#include "models/decoder.h"

#include <ATen/ops/index_select.h>

#include <numeric>
#include <utility>

namespace convoy {

Decoder::Decoder(const Model& model, const Batch& sources, int width, int max_steps)
    : model_(model),
      source_(sources.source),
      full_width_(width),
      has_kv_cache_(model.network().traits().has_attention),
      slots_(source_.slots()) {
  std::iota(slots_.begin(), slots_.end(), 0);
  ops::Noise none;
  state_ = model.network().encode(source_, none);
  if (model.attends()) padded_source_ = {state_.memory, source_};
  lay_out();

  history_ = {source_.offsets.new_zeros({singles_.count(), max_steps}), source_.slots() * width};
}

// A sentence's hypotheses lie together, so to attention they are the rows of one target sentence. A dropped sentence is
// an empty one, and its source stays where it is.
void Decoder::lay_out() {
  std::vector<int32_t> sentences, offsets(source_.slots() + 1);
  for (const int64_t slot : slots_) {
    sentences.insert(sentences.end(), width_, static_cast<int32_t>(slot));
    offsets[slot + 1] = width_;
  }
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  by_source_ = {.sentences = to_tensor(sentences, model_.device()),
                .offsets = to_tensor(offsets, model_.device()),
                .longest = width_,
                .full = std::ssize(slots_) == source_.slots()};
  const Tensor counting = at::arange(std::ssize(sentences) + 1, source_.offsets.options());
  singles_ = {
      .sentences = counting.narrow(0, 0, std::ssize(sentences)), .offsets = counting, .longest = 1, .full = true};
}

Model::Prediction Decoder::step(const Tensor& tokens, const Tensor& positions) {
  if (!is_first_step_) return advance(tokens, positions);
  is_first_step_ = false;
  const auto first_rows = [&](const Tensor& all_alike) { return all_alike.narrow(0, 0, singles_.count()); };
  Model::Prediction first = advance(first_rows(tokens), first_rows(positions));
  width_ = full_width_;
  lay_out();
  const auto repeat_rows = [&](Tensor& rows) {
    if (rows.defined()) rows = rows.index_select(0, by_source_.sentences);
  };
  for (Tensor* rows : {&first.next.scores, &first.attention, &history_.ancestors}) repeat_rows(*rows);
  state_.recurrent.clear();
  for (Tensor& rows : next_recurrent_) {
    repeat_rows(rows);
    state_.recurrent.push_back(rows.new_empty(rows.sizes()));
  }
  return first;
}

Model::Prediction Decoder::advance(const Tensor& tokens, const Tensor& positions) {
  Rows rows = singles_;
  rows.tokens =
      model_.settings().pointer ? tokens.masked_fill(tokens >= model_.vocabularies().target, kUnknown) : tokens;
  rows.positions = positions;
  std::vector<Tensor> recurrent = state_.recurrent;
  ops::Noise none;
  const Tensor hidden = model_.network().decode(state_, {source_, rows, by_source_, &history_}, none);
  next_recurrent_ = std::exchange(state_.recurrent, std::move(recurrent));
  return model_.predict(hidden, by_source_, padded_source_);
}

void Decoder::reorder(const Tensor& parents) {
  for (size_t i = 0; i < next_recurrent_.size(); ++i) {
    at::index_select_out(state_.recurrent[i], next_recurrent_[i], 0, parents);
  }
  next_recurrent_.clear();
  if (has_kv_cache_) reorder_rows(history_.ancestors, parents);
}

void Decoder::keep(const std::vector<int64_t>& places) {
  std::vector<int64_t> slots, hypotheses;
  for (const int64_t place : places) {
    slots.push_back(slots_[place]);
    for (int i = 0; i < width_; ++i) hypotheses.push_back(place * width_ + i);
  }
  slots_ = std::move(slots);
  const Tensor indices = to_tensor(hypotheses, model_.device());
  for (Tensor& state : state_.recurrent) state = state.index_select(0, indices);
  history_.ancestors = history_.ancestors.index_select(0, indices);
  lay_out();
}

}  // namespace convoy
