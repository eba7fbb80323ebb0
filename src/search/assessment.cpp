#include "search/assessment.h"

#include <algorithm>

#include "base/arithmetic.h"

namespace convoy {

Json loss_and_accuracy(const Model& model, const std::vector<TextPair>& pairs, const std::stop_token& stop) {
  Likelihood total;
  for (const Likelihood& one : likelihoods(model, pairs, stop)) total += one;
  return {{"loss", ratio(-total.log_probability, total.tokens)}, {"accuracy", ratio(total.hits, total.tokens)}};
}

Strings sources_of(const std::vector<TextPair>& pairs) {
  Strings sources(pairs.size());
  std::ranges::transform(pairs, sources.begin(), &TextPair::source);
  return sources;
}

Strings best_texts(const std::vector<Hypotheses>& found) {
  Strings texts(found.size());
  std::ranges::transform(found, texts.begin(), [](const Hypotheses& hypotheses) { return hypotheses.front().text; });
  return texts;
}

Scores score_against_targets(const Strings& outputs, const std::vector<TextPair>& pairs,
                             const ScoringSettings& settings) {
  std::vector<Strings> references(pairs.size());
  std::ranges::transform(pairs, references.begin(), [](const TextPair& pair) { return Strings{pair.target}; });
  return {outputs, references, settings};
}

}  // namespace convoy
