#include "checkpoints/store.h"

#include <algorithm>
#include <charconv>
#include <ranges>
#include <set>

#include "base/errors.h"
#include "base/log.h"
#include "checkpoints/ranking.h"

namespace convoy {
namespace {

constexpr std::string_view kPrefix = "update-";

std::vector<fs::path> entries_of(const fs::path& folder) {
  if (!fs::is_directory(folder)) return {};
  return {fs::directory_iterator(folder), fs::directory_iterator()};
}

// Null otherwise.
Json read_manifest_if_valid(const fs::path& checkpoint) {
  try {
    return StoredFolder(checkpoint, kCheckpointFormat).manifest();
  } catch (const DamageError&) {
    return nullptr;
  }
}

}  // namespace

fs::path CheckpointStore::path_of(int64_t update) const { return folder_ / fmt::format("{}{:08}", kPrefix, update); }

std::vector<int64_t> CheckpointStore::updates() const {
  std::vector<int64_t> found;
  for (const fs::path& entry : entries_of(folder_)) {
    const std::string name = entry.filename();
    int64_t update = 0;
    if (name.starts_with(kPrefix)) std::from_chars(name.data() + kPrefix.size(), name.data() + name.size(), update);
    if (entry == path_of(update)) found.push_back(update);
  }
  std::ranges::sort(found);
  return found;
}

std::optional<StoredFolder> CheckpointStore::newest_sound() const {
  const std::vector<int64_t> all = updates();
  for (const int64_t update : std::views::reverse(all)) {
    try {
      StoredFolder checkpoint(path_of(update), kCheckpointFormat);
      checkpoint.verify_all();
      return checkpoint;
    } catch (const DamageError& damage) {
      if (update == all.front()) {
        refuse("no checkpoint in {} is sound ({}); restore one, or start a new run", folder_.string(), damage.what());
      }
      log::warn("{}; trying the checkpoint before", damage.what());
    }
  }
  return std::nullopt;
}

Json CheckpointStore::read_latest_manifest() const {
  const std::vector<int64_t> all = updates();
  for (const int64_t update : std::views::reverse(all)) {
    if (Json manifest = read_manifest_if_valid(path_of(update)); !manifest.is_null()) return manifest;
  }
  return nullptr;
}

StoredFolder CheckpointStore::open_model(int64_t update) const {
  StoredFolder checkpoint(path_of(update), kCheckpointFormat);
  checkpoint.pin_files(/*except=*/kOptimizerFile);
  return checkpoint;
}

std::vector<int64_t> CheckpointStore::list_best_first() const {
  if (const Ranking ranking = read_ranking(run_); !ranking.scores.empty()) return ranking.list_best_first();
  const Json best = read_latest_manifest()["best"];  // runs of format version 1 have no ranking
  return best.is_null() ? std::vector<int64_t>{} : std::vector{best.get<int64_t>()};
}

std::vector<int64_t> CheckpointStore::list_consecutive_updates() const {
  const std::vector<int64_t> all = updates();
  int64_t first = 0;
  for (int64_t count = 1; const int64_t update : all) {
    const Json keep = read_manifest_if_valid(path_of(update))["train"]["keep"];
    if (keep.is_number()) first = std::max(first, count - keep.get<int64_t>());
    ++count;
  }
  return {all.begin() + first, all.end()};
}

void CheckpointStore::remove_leftovers() const {
  std::error_code ignored;
  for (const fs::path& entry : entries_of(folder_)) {
    if (StagedFolder::is_leftover(entry)) fs::remove_all(entry, ignored);
  }
}

void CheckpointStore::set_aside_after(int64_t update, const std::string& reason) const {
  remove_leftovers();
  for (const int64_t later : updates()) {
    if (later <= update) continue;
    fs::path aside = folder_ / (reason + "-" + path_of(later).filename().string());
    while (fs::exists(aside)) aside += "+";
    fs::rename(path_of(later), aside);
    log::warn("the {} checkpoint is set aside as {}", reason, aside.string());
  }
}

void CheckpointStore::prune(int keep, int64_t protected_update) const {
  remove_leftovers();
  const std::vector<int64_t> all = updates();
  std::set<int64_t> kept{protected_update};
  for (const int64_t update : std::views::reverse(all) | std::views::take(keep)) {
    const Json manifest = read_manifest_if_valid(path_of(update));
    if (manifest.is_null()) return;  // what it needs is unknown, so nothing goes until it is no longer among the newest
    kept.insert(update);
    for (const int64_t needed : manifest.at("needs")) kept.insert(needed);
  }
  if (std::ranges::all_of(all, [&](int64_t update) { return kept.contains(update); })) return;

  for (const int64_t update : list_best_first()) {
    if (!std::ranges::binary_search(all, update)) continue;
    try {
      open_model(update);
      kept.insert(update);
      break;
    } catch (const DamageError& damage) {
      log::warn("{}; the next best checkpoint is kept", damage.what());
    }
  }
  for (const int64_t update : all) {
    try {
      if (!kept.contains(update)) StagedFolder::discard(path_of(update));
    } catch (const std::runtime_error& error) {
      log::warn("{} cannot be pruned, and is tried again at the next save: {}", path_of(update).string(), error.what());
    }
  }
}

}  // namespace convoy
