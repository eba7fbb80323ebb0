#pragma once

#include "base/json.h"
#include "report/tensorboard.h"

namespace convoy {

// A run's logs of events, a JSON object on each line: metrics.jsonl, samples.jsonl and starts.jsonl.
class Journal {
 public:
  // The logs' lengths in bytes. A checkpoint keeps them, so that a resumed run logs no update twice.
  struct Mark {
    uintmax_t metrics = 0, samples = 0;
  };

  // Cuts off what was logged after `mark`, and notes that the run starts from `update`.
  Journal(const fs::path& run, Mark mark, int64_t update, int ranks);

  void record(const Json& event);
  void record_sample(const Json& sample);
  Mark mark() const { return mark_; }

  // Waits until the logs are on the disk. Any thread may call it.
  static void sync(const fs::path& run);

 private:
  Mark mark_;
  File metrics_, samples_;
  TensorBoardLog board_;
};

constexpr const char *kMetricsFile = "metrics.jsonl", *kSamplesFile = "samples.jsonl", *kStartsFile = "starts.jsonl";

// The scores in a `valid` event by the name of their set, which for the first is `valid`.
std::vector<std::pair<std::string, Json>> split_by_validation_set(const Json& event);

// The objects in a log. A line that was cut short is passed over.
std::vector<Json> read_events(const fs::path& path);

}  // namespace convoy
