#pragma once

#include "launch/device.h"
#include "metrics/scores.h"
#include "models/settings.h"
#include "search/settings.h"
#include "sharding/plan.h"

namespace convoy {

struct OptimizerSettings {
  double lr = 0.001;
  std::string schedule = "inverse-sqrt";
  int warmup = 1000, decay_start = 0, decay_updates = 0;
  double beta1 = 0.9, beta2 = 0.98, epsilon = 1e-8, weight_decay = 0;
  double clip_norm = 1, moving_average = 0.999;

  void declare(Options& options);
  int get_decay_start() const;
  // For the update of this number, from 1. It never depends on a limit, so raising one changes nothing before it.
  double rate_at(int64_t update) const;
};

// Where a command computes, and in what precision.
struct HardwareSettings {
  DeviceSettings device;
  std::string precision = "auto";

  void declare(Options& options);
};

struct TrainSettings {
  std::string corpus, run;
  HardwareSettings hardware;
  int64_t seed = 1;

  ModelSettings model;
  std::string init_from, vectors;
  bool remap_vocabulary = false, freeze_embeddings = false;
  std::string initial_checkpoint;  // what init_from means, for a run that has no checkpoint yet

  OptimizerSettings optimizer;
  BatchSettings batch;
  int pass_tokens = 0;

  // 0 is no limit.
  int64_t max_updates = 0, max_epochs = 0;
  int patience = 5;
  std::string time_limit = "0", hang_timeout = "10m";

  int log_every = 100, eval_every = 0, save_every = 0, keep = 3;
  std::string save_interval = "5m", best_by = "chrf";
  int eval_sentences = 3000;
  ScoringSettings scoring;
  // From the recipe's [generate] table. Validation uses it, and checkpoints keep it as their default.
  SearchSettings search;

  void declare(Options& options);
  // Without `search`, which a checkpoint stores beside these.
  void serialize(Serializer& serializer);
};

}  // namespace convoy
