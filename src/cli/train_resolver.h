#pragma once

#include "cli/command.h"
#include "train/settings.h"

namespace convoy {

// Completes `settings`, which `command` declares, from the corpus, the initial model and the run, and rejects invalid
// combinations. It reads manifests and a sample of the corpus, and changes no file. All ranks call it together, and get
// rank 0's result.
void resolve_train_settings(const World& world, const Corpus& corpus, Command& command, TrainSettings& settings);

// Every setting in force, as a recipe.
std::string format_train_recipe(const TrainSettings& settings);

}  // namespace convoy
