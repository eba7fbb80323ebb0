#pragma once

#include <optional>

#include "checkpoints/checkpoint.h"

namespace convoy {

// A run's checkpoints, in RUN/checkpoints. A manifest's `needs` lists all that must be kept for it to resume.
class CheckpointStore {
 public:
  explicit CheckpointStore(const fs::path& run) : run_(run), folder_(run / "checkpoints") {}

  fs::path path_of(int64_t update) const;
  // From the oldest to the newest.
  std::vector<int64_t> updates() const;
  // The validated checkpoints, pruned ones included, from the best to the worst.
  std::vector<int64_t> list_best_first() const;
  // The newest checkpoints, without older ones that pruning kept for another reason.
  std::vector<int64_t> list_consecutive_updates() const;

  // The newest checkpoint whose every file is sound; nothing if the run never saved. Damaged ones are only logged.
  std::optional<StoredFolder> newest_sound() const;
  // The newest manifest that is valid, whatever the state of its files; null if there is none.
  Json read_latest_manifest() const;
  // For inference. Its files stay readable even if a live run prunes it.
  StoredFolder open_model(int64_t update) const;

  // Renames the checkpoints after `update` to REASON-update-N, and removes what killed saves left.
  void set_aside_after(int64_t update, const std::string& reason) const;

  // Removes all but the newest `keep`, those that they need, the best that is valid, and `protected_update`. A failure
  // is only logged, since NFS keeps a directory while any host has a file of it open.
  void prune(int keep, int64_t protected_update = -1) const;

 private:
  void remove_leftovers() const;

  fs::path run_, folder_;
};

}  // namespace convoy
