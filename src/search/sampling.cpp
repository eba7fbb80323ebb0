#include "search/sampling.h"

#include "base/random.h"

namespace convoy {
namespace {

// One token for each row, by where its draw in (0, 1] falls in the cumulative distribution.
Tensor draw_tokens(const Tensor& allowed, const Tensor& draws, const SearchSettings& settings) {
  Tensor scores = allowed / settings.temperature, tokens;
  if (settings.top_k > 0 || settings.top_p < 1) {
    std::tie(scores, tokens) =
        scores.topk(settings.top_k > 0 ? std::min<int64_t>(settings.top_k, scores.size(1)) : scores.size(1), 1);
  }
  Tensor weights = scores.softmax(1).nan_to_num(0).to(at::kDouble);
  if (settings.top_p < 1) weights = weights * (weights.cumsum(1) - weights < settings.top_p);
  const Tensor cumulative = weights.cumsum(1);
  const Tensor place = (cumulative < draws * cumulative.narrow(1, -1, 1)).sum(1, /*keepdim=*/true);
  return tokens.defined() ? tokens.gather(1, place) : place;
}

// [hypotheses, steps].
Tensor all_draws(const Frontier& frontier, const SearchSettings& settings, const std::vector<int64_t>& keys) {
  std::vector<float> draws;
  for (const int64_t key : keys) {
    for (int number = 0; number < settings.beam; ++number) {
      Random random{static_cast<uint64_t>(settings.seed), static_cast<uint64_t>(key), static_cast<uint64_t>(number)};
      for (int step = 0; step < frontier.max_steps(); ++step) draws.push_back(1 - random.uniform());
    }
  }
  return to_tensor(draws, frontier.tokens().device()).view({-1, frontier.max_steps()});
}

}  // namespace

std::vector<Hypotheses> sample(Frontier& frontier, const SearchSettings& settings, const std::vector<int64_t>& keys) {
  Tensor draws = all_draws(frontier, settings, keys);
  Tensor totals = draws.new_zeros({draws.size(0)}), ended = totals != 0;
  const auto step = [&] {
    const Frontier::Choices choices = frontier.predict();
    const Tensor all = choices.next.log_probabilities(), positions = frontier.positions().to(at::kLong);
    const Tensor drawn = draw_tokens(choices.bans.applied_to(all), draws.gather(1, positions.unsqueeze(1)), settings);
    totals += all.gather(1, drawn).flatten().masked_fill(ended, 0);
    ended.logical_or_((drawn.flatten() == kEndMark) | (positions == frontier.max_steps() - 1));
    frontier.extend(at::arange(draws.size(0), positions.options()), drawn.flatten().masked_fill(ended, kEndMark));
  };
  const auto retire_done_sentences = [&] {
    const Tensor lengths = (frontier.tokens() != kEndMark).sum(1) + 1;
    frontier.retire(frontier.by_sentence(ended).all(1),
                    {totals / lengths.pow(settings.length_penalty), totals, frontier.tokens()},
                    {&draws, &totals, &ended});
  };
  return frontier.run(step, retire_done_sentences);
}

}  // namespace convoy
