// chrF (Popović 2015) with sacreBLEU's defaults: code-point orders 1 to 6, beta 2, white space left out.
#pragma once

#include <array>

#include "metrics/ngrams.h"

namespace convoy {

constexpr int kChrfOrders = 6;
using CharacterNgrams = std::array<Ngrams, kChrfOrders>;

// Sentences' counts add up to a corpus's.
struct ChrfCounts {
  std::array<int64_t, kChrfOrders> matched{}, in_hypothesis{}, in_reference{};

  ChrfCounts& operator+=(const ChrfCounts& other);
  // From 0 to 100.
  double score() const;
};

CharacterNgrams character_ngrams(std::string_view text);
ChrfCounts count_chrf(const CharacterNgrams& hypothesis, const CharacterNgrams& reference);

}  // namespace convoy
