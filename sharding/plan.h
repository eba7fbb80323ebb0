// Which pairs make each update. It depends on the corpus, the seed and the batch size, never on the number of ranks.
#pragma once

#include "sharding/corpus.h"
#include "sharding/verified_file.h"

namespace convoy {

// A window is this many rows of every shard. Ranks hold one at a time, so their memory does not grow with the corpus.
constexpr int kWindowRows = 1024;

struct BatchSettings {
  // Across all ranks. One of the two is 0.
  int tokens = 4096, sentences = 0;
  int length_group = 1;

  void declare(Options& options);
  double mean_sentences(const Corpus& corpus) const {
    return sentences > 0 ? sentences : tokens / corpus.mean_length("target");
  }
};

struct DataPosition {
  int64_t epoch = 0;
  int64_t pair = 0;  // how many of the epoch's are used
  // Rows of like length that this epoch's order keeps together; 0 if it ignores lengths. It is fixed when an epoch
  // starts, so that each pair is seen once even if the batch settings change.
  int run = 0;

  bool operator==(const DataPosition&) const = default;
};

struct PlannedPair {
  int shard = 0;
  int64_t row = 0;
  int source_length = 0, target_length = 0;  // with the end mark
};

class DataPlan {
 public:
  DataPlan(const Corpus& corpus, uint64_t seed, BatchSettings batch, DataPosition start);

  // The next update's pairs. An update never crosses the end of an epoch.
  std::vector<PlannedPair> next();
  const DataPosition& position() const { return position_; }

 private:
  const PlannedPair& upcoming();
  void arrange_window(int window);

  VerifiedFile lengths_;
  int64_t pairs_;
  int shards_;
  uint64_t seed_;
  BatchSettings batch_;
  DataPosition position_;
  std::vector<PlannedPair> window_;  // in this epoch's order
  int64_t window_start_ = 0;         // its place in the epoch
};

}  // namespace convoy
