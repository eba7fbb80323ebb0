#include "metrics/bleu.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/arithmetic.h"
#include "metrics/ngrams.h"
#include "metrics/tokenization.h"

namespace convoy {

BleuCounts& BleuCounts::operator+=(const BleuCounts& other) {
  for (int n = 0; n < kOrders; ++n) {
    matched[n] += other.matched[n];
    total[n] += other.total[n];
  }
  reference_length += other.reference_length;
  return *this;
}

double BleuCounts::score() const {
  if (matched[0] == 0 || total[kOrders - 1] == 0) return 0;
  double log_precisions = 0, smoothed = 1;
  for (int n = 0; n < kOrders; ++n) {
    if (matched[n] == 0) smoothed /= 2;
    log_precisions += std::log(matched[n] == 0 ? ratio(smoothed, total[n]) : ratio(matched[n], total[n]));
  }
  const double log_brevity = std::min(0.0, 1 - ratio(reference_length, total[0]));
  return 100 * std::exp(log_brevity + log_precisions / kOrders);
}

BleuCounts count_bleu(const std::string& hypothesis, const std::vector<std::string>& references,
                      const std::string& tokenization) {
  const auto words_in = [&](const std::string& text) { return hashed_words(tokenize_for_bleu(text, tokenization)); };
  const Symbols words = words_in(hypothesis);
  std::vector<Symbols> reference_words;
  std::ranges::transform(references, std::back_inserter(reference_words), words_in);

  BleuCounts counts;
  counts.reference_length = std::ssize(*std::ranges::min_element(reference_words, {}, [&](const Symbols& reference) {
    return std::pair(std::abs(std::ssize(reference) - std::ssize(words)), reference.size());
  }));
  for (int n = 0; n < BleuCounts::kOrders; ++n) {
    Ngrams allowed;  // each n-gram as often as any one reference has it
    for (const Symbols& reference : reference_words) {
      std::ranges::set_union(Ngrams(std::exchange(allowed, {})), ngrams_of(reference, n + 1),
                             std::back_inserter(allowed));
    }
    const Ngrams ngrams = ngrams_of(words, n + 1);
    counts.matched[n] = shared_count(ngrams, allowed);
    counts.total[n] = std::ssize(ngrams);
  }
  return counts;
}

}  // namespace convoy
