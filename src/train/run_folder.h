#pragma once

#include "base/futures.h"
#include "checkpoints/lease.h"
#include "checkpoints/ranking.h"
#include "checkpoints/store.h"
#include "train/hardware.h"
#include "train/run_files.h"
#include "train/state.h"

namespace convoy {

// The run's folder, as rank 0 holds and writes it.
class RunFolder {
 public:
  // Takes the lease, and finds the checkpoint to resume from. It refuses one that these settings cannot continue, and
  // changes nothing that was there.
  RunFolder(const TrainSettings& settings, const Corpus& corpus, const Workplace& workplace);

  const std::optional<StoredFolder>& resumed() const { return resumed_; }
  const CheckpointStore& store() const { return store_; }

  // Once nothing can be refused any more: clears what came after the checkpoint, and writes recipe.toml.
  void begin(const RunState& state, int ranks, const std::string& recipe);
  Journal& journal();

  // Starts to write a checkpoint in the background. If this update has one already, only its state is renewed, and
  // `buffers` is not called.
  std::shared_future<void> save(const RunState& state, const Model& model,
                                const std::function<Updater::Buffers()>& buffers);
  bool is_saving() const { return is_running(saving_); }
  // Throws what a finished save threw.
  void poll();
  // It may still be being written.
  int64_t get_latest_checkpoint() const { return last_saved_; }

  // Called from the evaluator's thread.
  void record_validation(int64_t update, double merit);
  // Once nothing is being saved or validated.
  void record_end(const RunStatus& status);
  // Sets aside the checkpoints after `last_good_checkpoint`, and returns how the user can go on.
  std::string roll_back(int64_t last_good_checkpoint);
  // Without throwing what the save threw.
  void wait_for_save() const;

 private:
  void check_resumable(const StoredFolder& checkpoint) const;
  std::string find_lineage() const;
  void truncate_ranking();
  Json fields_for(const RunState& state) const;

  const TrainSettings& settings_;
  const Corpus& corpus_;
  const Workplace& workplace_;
  fs::path path_;
  Lease lease_;
  CheckpointStore store_;
  std::optional<StoredFolder> resumed_;
  std::string lineage_;  // the same for all models that descend from one set of initial weights
  std::optional<Journal> journal_;
  Ranking ranking_;
  int64_t last_saved_ = kNoUpdate;
  std::shared_future<void> saving_;
};

}  // namespace convoy
