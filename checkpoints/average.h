#pragma once

#include "checkpoints/checkpoint.h"

namespace convoy {

// Writes a checkpoint with the mean of the given ones' weights. Unless `allow_unrelated`, they must descend from the
// same initial weights: otherwise their units do not correspond, and the mean is noise.
void average_checkpoints(const std::vector<StoredFolder>& checkpoints, bool allow_unrelated, FolderWriter& writer);

}  // namespace convoy
