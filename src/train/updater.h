#pragma once

#include "models/model.h"
#include "ops/adam.h"
#include "ops/device.h"
#include "sharding/loader.h"
#include "train/buckets.h"
#include "train/settings.h"

namespace convoy {

// Sums over all ranks' applied updates, since they were last cleared.
struct LossTotals {
  double loss = 0, hits = 0, tokens = 0, gradient_norm = 0;
};

// The update: forward, backward, all-reduce and optimizer. On a GPU each shape of batch is captured once and then
// replayed, and apply() does not wait for the device.
class Updater {
 public:
  Updater(Model& model, Reducer& reducer, const OptimizerSettings& settings, uint64_t seed);

  // Runs forward and backward on the batch and leaves no trace: to see what fits, and to load libraries before any
  // capture.
  void rehearse(const PackedBatch& batch);
  // `number` counts from 1.
  void apply(UpdateData& update, int64_t number);

  // These wait for the device.
  LossTotals totals() const;
  kernels::AdamState counters() const;

  void set_totals(LossTotals totals);

  // The flat buffers that a checkpoint holds.
  struct Buffers {
    std::map<std::string, Tensor> optimizer;  // by prefix
    Tensor weights;                           // the average, if one is kept
  };
  // They may be read, on any stream, until the next update.
  Buffers buffers() const;
  // Copies, made on the device, so that training can go on while they are written.
  Buffers snapshot() const;
  void restore(const StoredFolder& checkpoint, kernels::AdamState counters);

 private:
  struct Replay {
    Batch batch;
    std::function<void()> run;
    int64_t last_used = 0;  // the number of an update
  };

  ops::Loss forward(const Batch& batch);
  void run_pass(const Batch& batch, bool last);
  Replay& get_replay(const PackedBatch& pass, bool last);

  Model& model_;
  OptimizerSettings settings_;
  uint64_t seed_;
  ops::AdamBuffers adam_;
  GradientBuckets buckets_;
  Tensor update_totals_;  // at the head of the gradient, so that they are summed with it
  Tensor totals_;
  std::map<std::pair<BatchShape, bool>, Replay> replays_;
};

}  // namespace convoy
