// BLEU (Papineni et al. 2002) as sacreBLEU computes it, with exponential smoothing.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace convoy {

// Sentences' counts add up to a corpus's.
struct BleuCounts {
  static constexpr int kOrders = 4;
  std::array<int64_t, kOrders> matched{}, total{};
  int64_t reference_length = 0;

  BleuCounts& operator+=(const BleuCounts& other);
  // From 0 to 100.
  double score() const;
};

BleuCounts count_bleu(const std::string& hypothesis, const std::vector<std::string>& references,
                      const std::string& tokenization);

}  // namespace convoy
