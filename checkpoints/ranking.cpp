#include "checkpoints/ranking.h"

#include <algorithm>

#include "base/json.h"
#include "base/log.h"
#include "base/staging.h"

namespace convoy {

std::vector<int64_t> Ranking::list_best_first() const {
  std::vector<int64_t> updates;
  for (const auto& entry : scores) updates.push_back(entry.first);
  std::ranges::sort(updates, std::greater(), [&](int64_t update) { return std::pair(scores.at(update), update); });
  return updates;
}

Ranking read_ranking(const fs::path& run) {
  if (!fs::exists(run / kRankingFile)) return {};
  try {
    const Json stored = Json::parse(read_file(run / kRankingFile));
    return {stored.at("metric"), stored.at("scores")};
  } catch (const Json::exception&) {
    log::warn("{} is corrupt, and is ignored", (run / kRankingFile).string());
    return {};
  }
}

void write_ranking(const fs::path& run, const Ranking& ranking) {
  replace_file(run / kRankingFile, to_text({{"metric", ranking.metric}, {"scores", ranking.scores}}) + "\n");
}

}  // namespace convoy
