#pragma once

#include <span>
#include <stop_token>

#include "models/decoder.h"
#include "search/hypotheses.h"
#include "search/settings.h"
#include "search/token_tables.h"

namespace convoy {

// Models that share a tokenizer. Their probabilities are averaged.
using Ensemble = std::vector<const Model*>;

// The unfinished hypotheses of a batch, `settings.beam` for each sentence, and the rules for what may follow them. Beam
// search and sampling differ only in how they choose.
class Frontier {
 public:
  Frontier(const Ensemble& models, const TokenTables& tables, std::span<const EncodedPair> sources,
           const SearchSettings& settings);

  struct Choices {
    ops::NextTokens next;
    ops::Bans bans;
    Tensor attention;  // [hypotheses, longest source] or undefined
  };
  Choices predict();

  // Follows each predict(). Hypothesis i becomes hypothesis parents[i] and then tokens[i]; both are int64.
  void extend(const Tensor& parents, const Tensor& tokens);

  // What a search has found, as [hypotheses] and [hypotheses, max_steps()]. A score of minus infinity marks an unused
  // row.
  struct Found {
    Tensor scores, log_probabilities, tokens;
  };
  // Gives sentences that are `done`, a bool for each, their results. It then drops their hypotheses, from itself and
  // from the first dimension of `states`. It waits for the device. A GPU keeps them while they are too few to matter.
  void retire(const Tensor& done, const Found& found, std::initializer_list<Tensor*> states);

  // Calls `step`, and at times `retire_done_sentences`, until no sentence is left, and returns each one's results. A
  // GPU replays `step` as a graph, so after its first call it must update its state in place and on the device.
  std::vector<Hypotheses> run(const std::function<void()>& step, const std::function<void()>& retire_done_sentences,
                              const std::stop_token& stop = {});

  int max_steps() const { return extent(tokens_, 1); }
  // int64 [hypotheses, max_steps()], filled up with end marks.
  const Tensor& tokens() const { return tokens_; }
  // int32 [hypotheses]: the number of steps so far.
  const Tensor& positions() const { return positions_; }
  // From [hypotheses, ...] to [sentences, beam, ...].
  Tensor by_sentence(const Tensor& rows) const { return rows.unflatten(0, {-1, settings_.beam}); }

 private:
  void collect(const std::vector<int64_t>& places, const Found& found);
  Tensor select_sentences(const Tensor& rows, const Tensor& indices) const;

  const SearchSettings& settings_;
  std::vector<Decoder> decoders_;
  TokenTables tables_;
  Tensor max_lengths_, tokens_, last_tokens_, positions_, bans_, repeats_;  // as in kernels::AppendTokens
  std::vector<int64_t> sentences_;  // the index in the batch of each present one
  std::vector<Hypotheses> results_;
  int step_count_ = 0;
};

}  // namespace convoy
