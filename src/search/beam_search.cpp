// All of it runs on the model's device; kernels::AdvanceBeam has the rules. A done sentence changes no more, so it does
// not matter when it is dropped.
#include "search/beam_search.h"

#include <algorithm>
#include <cmath>

#include "kernels/search.h"
#include "ops/launch.h"

namespace convoy {
namespace {

// Tensors are [hypotheses, ...].
class Beam {
 public:
  Beam(Frontier& frontier, const SearchSettings& settings)
      : frontier_(frontier),
        settings_(settings),
        finished_tokens_(frontier.tokens().clone()),
        finished_scores_(finished_tokens_.new_full({finished_tokens_.size(0)}, -INFINITY, at::kFloat)),
        finished_log_probabilities_(finished_scores_.clone()),
        open_scores_(finished_scores_.clone()),
        penalties_(open_scores_.new_zeros(open_scores_.sizes())) {
    frontier.by_sentence(open_scores_).select(1, 0).zero_();  // all start alike, so only one may count
  }

  void step() {
    const Frontier::Choices choices = frontier_.predict();
    penalise_coverage(choices.attention);
    // Each hypothesis has one token that ends it, so this many candidates leave a whole beam open.
    const int tokens_per_row = std::min(settings_.beam + 1, choices.next.vocabulary);
    const int candidate_count = settings_.beam * std::min(2, tokens_per_row);
    const auto [log_probabilities, tokens] = ops::best_tokens(choices.next, choices.bans, tokens_per_row);
    const auto [scores, indices] =
        frontier_.by_sentence(log_probabilities + open_scores_.unsqueeze(1)).flatten(1).topk(candidate_count, 1);

    const Tensor parents = tokens.new_empty({tokens.size(0)}), new_tokens = parents.new_empty(parents.sizes());
    using ops::raw;
    ops::launch_untyped(tokens, kernels::AdvanceBeam{.candidate_scores = raw(scores),
                                                     .candidate_indices = raw(indices),
                                                     .candidate_tokens = raw(tokens),
                                                     .tokens = raw(frontier_.tokens()),
                                                     .positions = raw(frontier_.positions()),
                                                     .penalties = raw(penalties_),
                                                     .open_scores = raw(open_scores_),
                                                     .parents = raw(parents),
                                                     .new_tokens = raw(new_tokens),
                                                     .finished_scores = raw(finished_scores_),
                                                     .finished_log_probabilities = raw(finished_log_probabilities_),
                                                     .finished_tokens = raw(finished_tokens_),
                                                     .task_count = extent(scores, 0),
                                                     .beam_size = settings_.beam,
                                                     .candidate_count = candidate_count,
                                                     .tokens_per_row = tokens_per_row,
                                                     .max_steps = frontier_.max_steps(),
                                                     .eos_id = kEndMark,
                                                     .length_penalty = static_cast<float>(settings_.length_penalty)});
    frontier_.extend(parents, new_tokens);
    if (!coverage_.defined()) return;
    reorder_rows(coverage_, parents);
    reorder_rows(penalties_, parents);
  }

  void retire_done_sentences() {
    const Tensor best_open_scores = frontier_.by_sentence(open_scores_.cpu()).select(1, 0);
    frontier_.retire(
        (best_open_scores > -INFINITY).logical_not(), {finished_scores_, finished_log_probabilities_, finished_tokens_},
        {&open_scores_, &penalties_, &coverage_, &finished_scores_, &finished_log_probabilities_, &finished_tokens_});
  }

 private:
  void penalise_coverage(const Tensor& attention) {
    if (settings_.coverage_penalty == 0) return;
    const Tensor weights = attention.to(at::kFloat);
    if (!coverage_.defined()) coverage_ = weights.new_zeros(weights.sizes());
    const Tensor cost = settings_.coverage_penalty * weights.minimum(coverage_).sum(1);
    open_scores_.sub_(cost);
    penalties_.add_(cost);
    coverage_.add_(weights);
  }

  Frontier& frontier_;
  const SearchSettings& settings_;
  Tensor finished_tokens_, finished_scores_, finished_log_probabilities_;
  Tensor open_scores_;  // log-probability less penalties
  Tensor penalties_, coverage_;
};

}  // namespace

std::vector<Hypotheses> beam_search(Frontier& frontier, const SearchSettings& settings, const std::stop_token& stop) {
  Beam beam(frontier, settings);
  std::vector<Hypotheses> results = frontier.run([&] { beam.step(); }, [&] { beam.retire_done_sentences(); }, stop);
  for (Hypotheses& hypotheses : results) std::ranges::stable_sort(hypotheses, std::greater(), &Hypothesis::score);
  return results;
}

}  // namespace convoy
