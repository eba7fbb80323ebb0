#include "metrics/chrf.h"

#include "base/arithmetic.h"
#include "text/unicode.h"

namespace convoy {

ChrfCounts& ChrfCounts::operator+=(const ChrfCounts& other) {
  for (int n = 0; n < kChrfOrders; ++n) {
    matched[n] += other.matched[n];
    in_hypothesis[n] += other.in_hypothesis[n];
    in_reference[n] += other.in_reference[n];
  }
  return *this;
}

double ChrfCounts::score() const {
  constexpr double kBetaSquared = 4;
  double precision = 0, recall = 0;
  int orders = 0;
  for (int n = 0; n < kChrfOrders; ++n) {
    if (in_hypothesis[n] == 0 || in_reference[n] == 0) continue;
    precision += ratio(matched[n], in_hypothesis[n]);
    recall += ratio(matched[n], in_reference[n]);
    ++orders;
  }
  precision = ratio(precision, orders);
  recall = ratio(recall, orders);
  return 100 * ratio((1 + kBetaSquared) * precision * recall, kBetaSquared * precision + recall);
}

CharacterNgrams character_ngrams(std::string_view text) {
  Symbols characters;
  for (const char32_t character : code_points(text)) {
    if (!is_space(character)) characters.push_back(character);
  }
  CharacterNgrams ngrams;
  for (int n = 0; n < kChrfOrders; ++n) ngrams[n] = ngrams_of(characters, n + 1);
  return ngrams;
}

ChrfCounts count_chrf(const CharacterNgrams& hypothesis, const CharacterNgrams& reference) {
  ChrfCounts counts;
  for (int n = 0; n < kChrfOrders; ++n) {
    counts.matched[n] = shared_count(hypothesis[n], reference[n]);
    counts.in_hypothesis[n] = reference[n].empty() ? 0 : std::ssize(hypothesis[n]);
    counts.in_reference[n] = std::ssize(reference[n]);
  }
  return counts;
}

}  // namespace convoy
