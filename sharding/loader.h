#pragma once

#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <optional>
#include <thread>

#include "sharding/packing.h"
#include "sharding/plan.h"
#include "sharding/shard.h"

namespace convoy {

struct LoaderSettings {
  int rank = 0, ranks = 1;
  // A rank's share of an update is split into passes of up to this many rows a side.
  int pass_rows = 4096;
  // With any but kNone, all ranks also get the same shapes, which captured graphs need.
  ShapeBuckets shape_buckets = ShapeBuckets::kNone;
  Vocabularies vocabularies;
  // With kTokensAndSentences, neither side of a micro-batch is padded to more rows than it is in this shape.
  std::optional<BatchShape> max_padded_shape;
};

// One rank's part of an update.
struct UpdateData {
  std::vector<PackedBatch> passes;  // as many on every rank, even an idle one
  // Across all ranks:
  int64_t sentences = 0, source_tokens = 0, target_tokens = 0;
  int64_t busiest_rank_tokens = 0;
  DataPosition next_position;
};

// The largest fraction of an update that one rank gets, on average.
double compute_max_rank_fraction(int shard_count, int world_size);

// Reads and packs a rank's share of each update ahead of time, on a thread of its own. Shard s belongs to rank s %
// ranks. With more ranks than shards, rank r reads shard r % shards, and a shard's ranks take its pairs in turn.
class Loader {
 public:
  Loader(const Corpus& corpus, DataPlan plan, LoaderSettings settings);
  Loader(const Loader&) = delete;
  Loader& operator=(const Loader&) = delete;

  UpdateData next();

 private:
  struct OwnShard {
    ShardReader reader;
    int64_t window = -1;
    std::vector<EncodedPair> pairs;
  };

  void work(const std::stop_token& stop);
  UpdateData assemble();
  const EncodedPair& fetch(const PlannedPair& planned);

  DataPlan plan_;
  LoaderSettings settings_;
  int shard_count_;
  std::map<int, OwnShard> shards_;

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<UpdateData> ready_;
  std::exception_ptr error_;
  std::jthread thread_;  // last, so that it ends before the rest
};

}  // namespace convoy
