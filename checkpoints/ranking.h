#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/files.h"

namespace convoy {

constexpr const char* kRankingFile = "ranking.json";

// A run's validated checkpoints. A result is added as soon as it is known, whereas the training state takes it at the
// next validation. Training never reads it, so its timing cannot change a run.
struct Ranking {
  std::string metric;
  std::map<int64_t, double> scores;  // by update; higher is better

  // Of equal scores, the later update is first.
  std::vector<int64_t> list_best_first() const;
};

// Empty if the file is missing or corrupt.
Ranking read_ranking(const fs::path& run);
void write_ranking(const fs::path& run, const Ranking& ranking);

}  // namespace convoy
