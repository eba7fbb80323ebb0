#pragma once

#include "metrics/scores.h"
#include "search/likelihood.h"
#include "search/translator.h"

namespace convoy {

// `loss` and `accuracy` per target token, with teacher forcing, for pairs of cleaned text.
Json loss_and_accuracy(const Model& model, const std::vector<TextPair>& pairs, const std::stop_token& stop = {});

Strings sources_of(const std::vector<TextPair>& pairs);
// Each sentence's first hypothesis.
Strings best_texts(const std::vector<Hypotheses>& found);
Scores score_against_targets(const Strings& outputs, const std::vector<TextPair>& pairs,
                             const ScoringSettings& settings);

}  // namespace convoy
