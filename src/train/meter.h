#pragma once

#include "base/progress_bar.h"
#include "train/hardware.h"
#include "train/state.h"

namespace convoy {

// Turns counts into the log's lines, with the speed and the time left.
class Meter {
 public:
  Meter(const TrainSettings& settings, const Corpus& corpus, const Model& model, const Workplace& workplace, int ranks);

  // Just before the first update.
  void start_from(const RunState& state);
  void count(const UpdateData& update, const RunState& state);
  // Logs the interval that `state` holds, and returns its event for metrics.jsonl.
  Json report(const RunState& state);

 private:
  // Of the way to the nearest limit; 0 if there is none.
  double fraction_done(const RunState& state) const;

  const TrainSettings& settings_;
  const Model& model_;
  int64_t pairs_;
  int ranks_;
  double peak_operations_;
  ProgressBar bar_{"Training"};

  // Since the last line or this process's start, whichever is later.
  Stopwatch watch_;
  int64_t source_tokens_ = 0, target_tokens_ = 0, busiest_tokens_ = 0;
  double start_fraction_ = 0;
  int start_skipped_ = 0;
};

}  // namespace convoy
