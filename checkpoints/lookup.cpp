#include "checkpoints/lookup.h"

#include <algorithm>
#include <ranges>

#include "base/errors.h"
#include "base/log.h"
#include "base/strings.h"

namespace convoy {
namespace {

constexpr int kMaxAttemptCount = 50;

std::vector<int64_t> list_required_updates(const fs::path& run) {
  if (!fs::exists(run)) refuse("there is no run or checkpoint at {}", run.string());
  std::vector<int64_t> updates = CheckpointStore(run).updates();
  if (updates.empty()) {
    refuse("{} has no checkpoint; name a run that has saved one, or a checkpoint's folder", run.string());
  }
  return updates;
}

// Calls `open` with the run's updates, and again if it fails after those have changed.
template <class Open>
auto retry_after_pruning(const fs::path& run, Open open) {
  for (int attempt = 1;; ++attempt) {
    const std::vector<int64_t> updates = list_required_updates(run);
    try {
      return open(updates);
    } catch (const std::exception&) {
      if (attempt == kMaxAttemptCount || CheckpointStore(run).updates() == updates) throw;
    }
  }
}

// The best validated checkpoint that is valid, or else the newest that is.
StoredFolder find_fallback_model(const fs::path& run, const std::string& cause) {
  const CheckpointStore store(run);
  const std::vector<int64_t> updates = store.updates(), validated = store.list_best_first();
  std::vector<int64_t> candidates = validated;
  candidates.insert(candidates.end(), updates.rbegin(), updates.rend());
  for (const int64_t update : candidates) {
    try {
      StoredFolder checkpoint = store.open_model(update);
      log::warn("{}; {} now means update {}, the {} that remains", cause, run.string(), with_commas(update),
                std::ranges::count(validated, update) > 0 ? "best validated checkpoint" : "newest checkpoint");
      return checkpoint;
    } catch (const DamageError&) {
      continue;
    }
  }
  refuse("no checkpoint of {} is valid: {}; restore one", run.string(), cause);
}

}  // namespace

bool is_checkpoint_path(const fs::path& path) {
  return fs::exists(path / "manifest.json") || fs::exists(path / kModelFile);
}

StoredFolder find_model(const fs::path& path) {
  if (is_checkpoint_path(path)) {
    StoredFolder checkpoint(path, kCheckpointFormat);
    checkpoint.pin_files(/*except=*/kOptimizerFile);
    return checkpoint;
  }
  const CheckpointStore store(path);
  try {
    return retry_after_pruning(path, [&](const std::vector<int64_t>& updates) {
      const std::vector<int64_t> validated = store.list_best_first();
      const int64_t update = validated.empty() ? updates.back() : validated.front();
      StoredFolder checkpoint = store.open_model(update);
      const std::string metric = checkpoint.manifest().value(Json::json_pointer("/train/best-by"), "its score");
      log::info("{} means update {}, {}", path.string(), with_commas(update),
                validated.empty() ? "the newest checkpoint: none is validated" : "the best checkpoint by " + metric);
      return checkpoint;
    });
  } catch (const DamageError& damage) {
    const char* role = store.list_best_first().empty() ? "newest" : "best";
    return find_fallback_model(path, fmt::format("the {} checkpoint cannot be used: {}", role, damage.what()));
  }
}

StoredFolder find_newest(const fs::path& path) {
  if (is_checkpoint_path(path)) return find_model(path);
  return retry_after_pruning(path, [&](const std::vector<int64_t>& /*updates*/) {
    std::optional<StoredFolder> newest = CheckpointStore(path).newest_sound();
    if (!newest) refuse("{} has no checkpoint", path.string());
    newest->pin_files(/*except=*/kOptimizerFile);
    return *std::move(newest);
  });
}

std::vector<StoredFolder> find_last_models(const fs::path& run, int count) {
  const CheckpointStore store(run);
  return retry_after_pruning(run, [&](std::vector<int64_t> updates) {
    if (count > 0) updates = store.list_consecutive_updates();
    if (count > std::ssize(updates)) {
      refuse("{} has kept only its last {} checkpoints, not {}; give --last {}, or train with a higher --keep",
             run.string(), updates.size(), count, updates.size());
    }
    std::vector<StoredFolder> checkpoints;
    for (const int64_t update : updates | std::views::drop(count > 0 ? updates.size() - count : 0)) {
      checkpoints.push_back(store.open_model(update));
    }
    return checkpoints;
  });
}

}  // namespace convoy
