#pragma once

#include "launch/stop.h"
#include "launch/watchdog.h"
#include "train/evaluator.h"
#include "train/run_folder.h"
#include "train/trainer.h"

namespace convoy {

// What one start of a run works with, and how it is set up. Members are in the order of their making.
class Session {
 public:
  // Finds where the run stands. It changes no run.
  Session(const World& world, const TrainSettings& settings, const Corpus& corpus);

  // Sets the weights, the optimizer and the logs to where the run stands, and returns the data from there on.
  std::unique_ptr<Loader> start(const std::string& recipe);

  Updater& updater() { return *updater_; }
  // The option whose limit the run has reached, or null.
  const char* limit_reached() const;
  // Sentences for a validation to translate: few enough that it does not outlast the training between two.
  int sample_size() const;
  // In the background, unless one is still being written.
  void refresh_report(bool wait = false);
  // `how` is "finished" or "had already finished".
  TrainResult describe_finish(const char* how) const;

  const World& world;
  const TrainSettings& settings;
  const Corpus& corpus;
  const bool validates;
  StopRequests stop_requests;
  Watchdog watchdog;
  const Workplace workplace;
  Model model;
  // On rank 0 only:
  std::unique_ptr<RunFolder> folder;
  std::unique_ptr<Evaluator> evaluator;
  RunState state;

 private:
  void set_first_weights();
  void make_updater();
  void choose_pass_rows();
  void announce_start() const;

  std::optional<StoredFolder> resumed_;
  std::unique_ptr<Reducer> reducer_;
  std::unique_ptr<Updater> updater_;  // after the reducer: graphs must go before their communicator
  std::future<void> reporting_;
};

}  // namespace convoy
