// What a path on the command line means. The run may be live, and pruning its checkpoints.
#pragma once

#include "checkpoints/store.h"

namespace convoy {

bool is_checkpoint_path(const fs::path& path);

// What MODEL means to every command: one checkpoint, or a run's best validated one, or else its last. For a run it logs
// which and why. The model's files stay readable even if they are then pruned.
StoredFolder find_model(const fs::path& path);

// As find_model, but always a run's last.
StoredFolder find_newest(const fs::path& path);

// The newest `count` of a run's checkpoints, oldest first; with 0, all that it has.
std::vector<StoredFolder> find_last_models(const fs::path& run, int count);

}  // namespace convoy
