#pragma once

#include "base/futures.h"
#include "train/run_folder.h"

namespace convoy {

// Rank 0's validation of a checkpoint, on a thread and a stream of its own.
class Evaluator {
 public:
  Evaluator(const TrainSettings& settings, const Corpus& corpus, const Workplace& workplace, RunFolder& folder);
  Evaluator(const Evaluator&) = delete;
  Evaluator& operator=(const Evaluator&) = delete;
  ~Evaluator() { cancel(); }

  struct Verdict {
    Json event;  // for metrics.jsonl; null if the checkpoint was damaged
    std::vector<Json> samples;
  };

  // Waits for `saved` if it is valid. It translates `sample` sentences of each validation set.
  void start(int64_t update, std::shared_future<void> saved, int sample);
  bool is_busy() const { return is_running(verdict_); }
  // Waits for the verdict, and throws what the validation threw.
  Verdict take() { return verdict_.get(); }
  // Waits until it has stopped.
  void cancel();

 private:
  Verdict validate(const StoredFolder& checkpoint, int sample) const;

  const TrainSettings& settings_;
  const Workplace& workplace_;
  RunFolder& folder_;
  // By name. Each is shuffled, so that any first part is a fair sample.
  std::vector<std::pair<std::string, std::vector<TextPair>>> sets_;
  std::stop_source stop_;
  std::future<Verdict> verdict_;
};

}  // namespace convoy
