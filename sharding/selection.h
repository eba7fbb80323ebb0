// Which of a user's pairs are not worth training on.
#pragma once

#include <unordered_set>

#include "text/pair_reader.h"

namespace convoy {

// A limit of 0 is no limit.
struct FilterSettings {
  int max_source_words = 0, max_target_words = 0;
  double max_ratio = 0;
  bool deduplicate = false;
  double max_dropped = 0.5;

  void declare(Options& options);
};

class PairFilter {
 public:
  explicit PairFilter(FilterSettings settings) : settings_(settings) {}

  // Null if the cleaned pair is to be kept.
  const char* reason_to_drop(const TextPair& pair);

 private:
  FilterSettings settings_;
  std::unordered_set<uint64_t> seen_;
};

}  // namespace convoy
