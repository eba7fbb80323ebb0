#include "sharding/loader.h"

#include <algorithm>
#include <optional>

#include "base/arithmetic.h"
#include "base/parallel.h"

namespace convoy {
namespace {

// Updates kept ready, enough to hide the reading of a window.
constexpr size_t kAhead = 64;

struct Placed {
  PlannedPair planned;
  int source_key, target_key;
};

BatchShape shape_of(std::span<const Placed> pairs) {
  BatchShape shape;
  for (const Placed& pair : pairs) shape.add(pair.planned.source_length, pair.planned.target_length);
  return shape;
}

// `update` is the shape of all ranks' pairs together.
bool is_within_limits(BatchShape shape, const BatchShape& update, const LoaderSettings& settings) {
  if (std::max(shape.source.rows, shape.target.rows) > settings.pass_rows) return false;
  if (settings.shape_buckets != ShapeBuckets::kTokensAndSentences || !settings.max_padded_shape) return true;
  // The ranks share one shape, so another rank's sentence may set the length.
  if (settings.ranks > 1) shape.cover({.source = {0, update.source.longest}, .target = {0, update.target.longest}});
  const BatchShape padded = shape.capacity(settings.shape_buckets), &limit = *settings.max_padded_shape;
  return int64_t{padded.slots} * padded.source.longest <= int64_t{limit.slots} * limit.source.longest &&
         int64_t{padded.slots} * padded.target.longest <= int64_t{limit.slots} * limit.target.longest;
}

// Micro-batches, from the last to the first. Each is as full as the limits allow, so that most have the same shape;
// the first has the remainder, so that the last is long enough to hide the all-reduce. A lone pair always has to fit.
std::vector<std::span<const Placed>> split_into_micro_batches(std::span<const Placed> share, const BatchShape& update,
                                                              const LoaderSettings& settings) {
  std::vector<std::span<const Placed>> micro_batches;
  while (!share.empty()) {
    size_t count = 0;
    for (BatchShape shape; count < share.size(); ++count) {
      const PlannedPair& pair = share[share.size() - 1 - count].planned;
      shape.add(pair.source_length, pair.target_length);
      if (count > 0 && !is_within_limits(shape, update, settings)) break;
    }
    micro_batches.push_back(share.last(count));
    share = share.first(share.size() - count);
  }
  return micro_batches;
}

}  // namespace

double compute_max_rank_fraction(int shard_count, int world_size) {
  return ratio(divide_up(shard_count, world_size), shard_count * std::max(1, world_size / shard_count));
}

Loader::Loader(const Corpus& corpus, DataPlan plan, LoaderSettings settings)
    : plan_(std::move(plan)), settings_(settings), shard_count_(corpus.shards()) {
  const int first_shard = settings.rank % shard_count_;
  parallel_for(divide_up(shard_count_ - first_shard, settings.ranks), [&](size_t i, int /*thread*/) {
    const int shard = first_shard + static_cast<int>(i) * settings.ranks;
    ShardReader reader(corpus, shard);
    const std::scoped_lock lock(mutex_);
    shards_.emplace(shard, OwnShard{.reader = std::move(reader), .pairs = {}});
  });
  thread_ = std::jthread([this](const std::stop_token& stop) { work(stop); });
}

UpdateData Loader::next() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return !ready_.empty() || error_; });
  if (ready_.empty()) std::rethrow_exception(error_);
  UpdateData update = std::move(ready_.front());
  ready_.pop_front();
  if (ready_.size() == kAhead - 8) changed_.notify_all();  // a few at a time: each waking costs a busy core its caches
  return update;
}

void Loader::work(const std::stop_token& stop) {
  try {
    while (!stop.stop_requested()) {
      UpdateData update = assemble();
      std::unique_lock lock(mutex_);
      ready_.push_back(std::move(update));
      changed_.notify_all();
      changed_.wait(lock, stop, [&] { return ready_.size() < kAhead; });
    }
  } catch (...) {
    const std::scoped_lock lock(mutex_);
    error_ = std::current_exception();
    changed_.notify_all();
  }
}

const EncodedPair& Loader::fetch(const PlannedPair& planned) {
  OwnShard& shard = shards_.at(planned.shard);
  if (const int64_t window = planned.row / kWindowRows; window != shard.window) {
    shard.pairs = shard.reader.read(window * kWindowRows, kWindowRows);
    shard.window = window;
  }
  const EncodedPair& pair = shard.pairs.at(planned.row % kWindowRows);
  // The batch is sized by the plan, and NFS can hide a change from the file's metadata for a while.
  if (std::ssize(pair.source) + 1 != planned.source_length || std::ssize(pair.target) + 1 != planned.target_length) {
    shard.reader.get_file().throw_changed();
  }
  return pair;
}

UpdateData Loader::assemble() {
  std::vector<std::vector<Placed>> shares(settings_.ranks);
  BatchShape whole;
  std::vector<int> turns(shard_count_);
  for (const PlannedPair& planned : plan_.next()) {
    const int reader_count = std::max(1, divide_up(settings_.ranks - planned.shard, shard_count_));
    const int rank = planned.shard % settings_.ranks + turns[planned.shard]++ % reader_count * shard_count_;
    shares[rank].push_back({planned, whole.source.rows, whole.target.rows});
    whole.add(planned.source_length, planned.target_length);
  }
  UpdateData update{{}, whole.slots, whole.source.rows, whole.target.rows, 0, plan_.position()};
  std::vector<std::vector<std::span<const Placed>>> by_rank;
  size_t micro_batch_count = 1;
  for (const auto& share : shares) {
    update.busiest_rank_tokens = std::max<int64_t>(update.busiest_rank_tokens, shape_of(share).target.rows);
    by_rank.push_back(split_into_micro_batches(share, whole, settings_));
    micro_batch_count = std::max(micro_batch_count, by_rank.back().size());
  }
  for (auto& micro_batches : by_rank) micro_batches.resize(micro_batch_count);

  for (size_t index = micro_batch_count; index-- > 0;) {
    const auto own = by_rank[settings_.rank][index];
    BatchShape shape = shape_of(own);
    if (settings_.shape_buckets != ShapeBuckets::kNone) {
      for (const auto& micro_batches : by_rank) shape.cover(shape_of(micro_batches[index]));
    }
    // A remainder may have any size, so it gets the coarse buckets of twice the full size.
    const int scale_rows = index > 0 && index == micro_batch_count - 1 ? 2 * settings_.pass_rows : 0;
    std::deque<EncodedPair> pairs;  // copies, since a pass may span two windows
    std::vector<KeyedPair> keyed;
    for (const Placed& placed : own) {
      keyed.push_back({&pairs.emplace_back(fetch(placed.planned)), placed.source_key, placed.target_key});
    }
    update.passes.push_back(pack(keyed, shape.capacity(settings_.shape_buckets, scale_rows), settings_.vocabularies));
    update.passes.back().words[kUpdateTokens] = whole.target.rows;
  }
  return update;
}

}  // namespace convoy
