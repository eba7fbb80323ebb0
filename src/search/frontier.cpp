#include "search/frontier.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "kernels/search.h"
#include "ops/launch.h"

namespace convoy {

Frontier::Frontier(const Ensemble& models, const TokenTables& tables, std::span<const EncodedPair> sources,
                   const SearchSettings& settings)
    : settings_(settings), tables_(tables), sentences_(sources.size()), results_(sources.size()) {
  const Tensor& kinds = tables.kinds;
  std::iota(sentences_.begin(), sentences_.end(), 0);
  std::vector<int32_t> max_lengths;
  std::vector<uint8_t> bans;
  for (const EncodedPair& pair : sources) {
    const int max_length = settings.longest_output(pair.source.size());
    max_lengths.insert(max_lengths.end(), settings.beam, max_length);
    bans.insert(bans.end(), settings.beam, kernels::get_banned_kinds(0, settings.min_length, max_length, false));
  }
  max_lengths_ = to_tensor(max_lengths, kinds.device());
  bans_ = to_tensor(bans, kinds.device());
  tokens_ = kinds.new_full({std::ssize(bans), std::ranges::max(max_lengths) + 1}, kEndMark, at::kLong);
  last_tokens_ = max_lengths_.new_full(max_lengths_.sizes(), kEndMark);
  positions_ = max_lengths_.new_zeros(max_lengths_.sizes());
  if (settings.no_repeat_ngram > 0) repeats_ = tokens_.new_full(tokens_.sizes(), kUnknown);
  const Batch batch(pack(sources, models.front()->vocabularies()), kinds.device());
  for (const Model* model : models) decoders_.emplace_back(*model, batch, settings.beam, max_steps());
}

Frontier::Choices Frontier::predict() {
  auto [next, attention] = decoders_.front().step(last_tokens_, positions_);
  for (size_t i = 1; i < decoders_.size(); ++i) {
    // A running mean of probabilities.
    const auto count = static_cast<double>(i);
    const Tensor other = decoders_[i].step(last_tokens_, positions_).next.log_probabilities();
    const Tensor sum = (next.log_probabilities() + std::log(count)).logaddexp(other);
    next = {sum - std::log(count + 1), next.vocabulary, /*normalised=*/true};
  }
  if (repeats_.defined()) {
    next = {next.log_probabilities().scatter_(1, repeats_, -INFINITY), next.vocabulary, /*normalised=*/true};
  }
  return {next, {tables_.kinds, bans_}, attention};
}

void Frontier::extend(const Tensor& parents, const Tensor& tokens) {
  for (Decoder& decoder : decoders_) decoder.reorder(parents);
  reorder_rows(tokens_, parents);
  using ops::raw;
  ops::launch_untyped(tokens, kernels::AppendTokens{.new_tokens = raw(tokens),
                                                    .kinds = raw(tables_.kinds),
                                                    .bytes = raw(tables_.bytes),
                                                    .max_lengths = raw(max_lengths_),
                                                    .tokens = raw(tokens_),
                                                    .last_tokens = raw(last_tokens_),
                                                    .positions = raw(positions_),
                                                    .bans = raw(bans_),
                                                    .repeats = raw(repeats_),
                                                    .task_count = extent(tokens_, 0),
                                                    .max_steps = max_steps(),
                                                    .min_length = settings_.min_length,
                                                    .ngram_size = settings_.no_repeat_ngram,
                                                    .eos_id = kEndMark,
                                                    .unk_id = kUnknown});
}

std::vector<Hypotheses> Frontier::run(const std::function<void()>& step,
                                      const std::function<void()>& retire_done_sentences, const std::stop_token& stop) {
  const int check_interval = tokens_.is_cuda() ? 4 : 1;  // a check waits for the device
  std::function<void()> replay;
  for (size_t captured_sentence_count = 0; !sentences_.empty() && !stop.stop_requested();) {
    if (step_count_ > 0 && std::exchange(captured_sentence_count, sentences_.size()) != sentences_.size()) {
      replay = ops::capture_graph(tokens_.device(), step);
    }
    step_count_++ == 0 ? step() : replay();
    if (step_count_ % check_interval == 0 || step_count_ == max_steps()) retire_done_sentences();
  }
  return std::move(results_);
}

Tensor Frontier::select_sentences(const Tensor& rows, const Tensor& indices) const {
  return by_sentence(rows).index_select(0, indices).flatten(0, 1);
}

void Frontier::collect(const std::vector<int64_t>& places, const Found& found) {
  const Tensor index = to_tensor(places, tokens_.device());
  const auto scores = to_vector<float>(select_sentences(found.scores, index));
  const auto log_probabilities = to_vector<float>(select_sentences(found.log_probabilities, index));
  const auto tokens = to_vector<int64_t>(select_sentences(found.tokens, index));
  for (size_t i = 0; i < scores.size(); ++i) {
    if (!(scores[i] > -INFINITY)) continue;
    const auto row = std::span(tokens).subspan(i * max_steps(), max_steps());
    results_[sentences_[places[i / settings_.beam]]].push_back(
        {{row.begin(), std::ranges::find(row, kEndMark)}, log_probabilities[i], scores[i], ""});
  }
}

void Frontier::retire(const Tensor& done, const Found& found, std::initializer_list<Tensor*> states) {
  std::vector<int64_t> leaving, staying;
  for (int64_t place = 0; const int is_done : to_vector<int>(done)) {
    (is_done != 0 || step_count_ == max_steps() ? leaving : staying).push_back(place++);
  }
  // A new graph takes as long as a few steps of this many hypotheses.
  const size_t min_dropped_rows = tokens_.is_cuda() ? 768 : 1;
  if (!staying.empty() && leaving.size() * settings_.beam < min_dropped_rows) return;
  collect(leaving, found);
  for (size_t i = 0; i < staying.size(); ++i) sentences_[i] = sentences_[staying[i]];
  sentences_.resize(staying.size());
  if (staying.empty()) return;

  for (Decoder& decoder : decoders_) decoder.keep(staying);
  const Tensor index = to_tensor(staying, tokens_.device());
  for (const auto& group : {states, {&max_lengths_, &tokens_, &last_tokens_, &positions_, &bans_, &repeats_}}) {
    for (Tensor* rows : group) {
      if (rows->defined()) *rows = select_sentences(*rows, index);
    }
  }
}

}  // namespace convoy
