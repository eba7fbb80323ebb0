#pragma once

#include "train/updater.h"

namespace convoy {

// `max_rows` a side, with as many sentences as the corpus's mean length gives and the longest that it has.
BatchShape get_dry_step_shape(const Model& model, const Corpus& corpus, int max_rows);

// The most rows a side that one pass of an update may have. On a GPU it is found by trying the worst batches that the
// corpus can give, so that memory runs out now or never; `wanted`, if not 0, is tried first. It gives nothing if not
// even the longest pair fits. All ranks call it together.
std::optional<int> find_pass_rows(const World& world, Updater& updater, const Model& model, const Corpus& corpus,
                                  const BatchSettings& batch, int wanted);

}  // namespace convoy
