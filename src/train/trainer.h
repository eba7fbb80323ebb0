#pragma once

#include "train/run_files.h"
#include "train/settings.h"

namespace convoy {

struct TrainResult {
  RunStatus status;     // finished or stopped
  std::string summary;  // the same as a sentence
};

// Starts or resumes a run, on every rank. `recipe` is the settings as TOML, for the run's folder.
TrainResult train(const World& world, const TrainSettings& settings, const Corpus& corpus, const std::string& recipe);

}  // namespace convoy
