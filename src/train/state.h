// All that a checkpoint holds of a run besides arrays. It is the same on every rank, but for the journal's mark and
// `health`.
#pragma once

#include "report/journal.h"
#include "train/updater.h"

namespace convoy {

constexpr int64_t kNoUpdate = -1;

// Validations and what they found. A verdict takes effect at the next validation or at the end, never when it happens
// to be ready, so that timing cannot change a run.
struct Verdicts {
  int64_t last_started = kNoUpdate;
  bool pending = false;    // the last one's verdict has yet to take effect
  bool scheduled = false;  // the last one is not merely the closing one
  int sample = 0;          // sentences translated; fixed at the first validation, so that scores compare

  // Merits are scores turned so that more is better.
  int64_t best = kNoUpdate;
  double best_merit = 0;
  // Patience sees scheduled validations only, and looks only at those times.
  bool has_record = false;
  double record = 0;
  int misses = 0, misses_in_force = 0;

  void start(int64_t update, bool on_schedule);
  // Of the pending validation. Patience counts only those after `warmup`.
  void take(double merit, int warmup);
};

// From a validation's event. While the score is 0 it is the negated loss, which can still show progress.
double compute_merit(const Json& event, const std::string& best_by);

// What DivergenceMonitor keeps between starts.
struct HealthState {
  int64_t last_good_checkpoint = kNoUpdate;  // training went on normally from it
  double max_loss = 0;                       // 0 until the first update's loss is known
  int64_t bad_update_count = 0;              // in a row
};

// Since the log's last line.
struct IntervalCounts {
  int64_t updates = 0, sentences = 0, tokens = 0;
};

struct RunState {
  int64_t update = 0;
  DataPosition position;
  kernels::AdamState optimizer{};
  int pass_rows = 0;          // chosen by free memory, and so kept: another value would round differently
  std::string pass_rows_for;  // the device, ranks and batch size that it was chosen for
  IntervalCounts interval;
  LossTotals totals;
  Journal::Mark journal;
  Verdicts verdicts;
  HealthState health;
  bool closed = false;  // it reached a limit at this update, and all was logged and saved

  // Of the last update, from 1.
  int64_t epoch() const { return position.pair == 0 ? position.epoch : position.epoch + 1; }
  void serialize(Serializer& serializer);
};

}  // namespace convoy
