#pragma once

#include "train/state.h"

namespace convoy {

// Tells a run that has diverged from one that had a bad batch, and which checkpoint precedes the divergence. Weights
// are judged by the updates that follow them, so the newest checkpoint is not yet known to be good.
class DivergenceMonitor {
 public:
  DivergenceMonitor(RunState& state, int vocabulary_size) : state_(state), vocabulary_size_(vocabulary_size) {
    restart_window();
  }

  // Judges the updates since the last call, by the state's totals. `checkpoint` is the newest from before them. Throws
  // a DivergenceError after kMaxBadUpdateCount bad ones in a row.
  void observe(int64_t checkpoint);
  // A run must not finish on ruined weights, and has no later updates in which to recover.
  void check_final_weights() const;
  // After the state's totals were cleared.
  void restart_window();

 private:
  static constexpr int kMaxBadUpdateCount = 10;

  void check_bad_update_count(int limit) const;

  RunState& state_;
  int vocabulary_size_;
  // At the start of the window:
  int64_t update_ = 0, skip_count_ = 0;
  LossTotals totals_;
};

}  // namespace convoy
