#include "train/fitting.h"

#include <algorithm>
#include <cmath>

#include "sharding/statistics.h"

namespace convoy {

Json fit_search_to_corpus(const Corpus& corpus) {
  const CorpusStatistics statistics = compute_corpus_statistics(corpus, kExtraOutputTokens);
  const double length_ratio =
      std::clamp<double>(std::ceil(1.5 * statistics.length_ratio), SearchSettings{}.length_ratio, kMaxTokens);
  // A title or a summary is much shorter than its source, and must be made from all of it.
  const double compression = corpus.mean_length("target") / corpus.mean_length("source");
  const bool translates_sentences = compression > 0.5 && compression < 3 && statistics.multi_sentence_fraction < 0.5;
  return {{"length-ratio", length_ratio},
          {"split-sentences", translates_sentences},
          {"copy-untranslatable", statistics.untranslatable_fraction < 0.05}};
}

Json fit_fine_tuning(const TrainSettings& settings, const Corpus& corpus) {
  // Fewer updates than this between validations show too little change for early stopping to judge.
  constexpr int kMinValidationInterval = 25;
  const auto epoch_updates =
      static_cast<int64_t>(static_cast<double>(corpus.pairs()) / settings.batch.mean_sentences(corpus));
  // Adam moves each weight by about the learning rate, and a wider layer sums more of those changes.
  const double lr = std::min(0.001, 0.0003 * 256 / settings.model.width);
  Json fitted = {{"lr", lr}, {"schedule", "constant"}, {"warmup", std::clamp<int64_t>(epoch_updates / 10, 5, 500)}};
  if (epoch_updates < kMinValidationInterval) fitted["eval-every"] = kMinValidationInterval;
  return fitted;
}

}  // namespace convoy
