#include "sharding/plan.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "base/random.h"

namespace convoy {
namespace {

enum Draw : std::uint8_t { kWindowOrder, kRowOrder, kRunOrder };

}  // namespace

void BatchSettings::declare(Options& options) {
  options.add("batch-tokens", tokens, "Real target tokens in an update, across all ranks")
      .instead_of("batch-sentences")
      .adjustable();
  options.add("batch-sentences", sentences, "Sentences in an update, across all ranks")
      .instead_of("batch-tokens")
      .adjustable();
  options.add("length-group", length_group, "With --batch-tokens, keep about this many pairs of like length together")
      .at_least(1)
      .adjustable();
}

DataPlan::DataPlan(const Corpus& corpus, uint64_t seed, BatchSettings batch, DataPosition start)
    : lengths_(corpus.folder(), kLengthsFile),
      pairs_(corpus.pairs()),
      shards_(corpus.shards()),
      seed_(seed),
      batch_(batch),
      position_(start) {}

std::vector<PlannedPair> DataPlan::next() {
  if (position_.pair == 0) position_.run = batch_.sentences > 0 ? 0 : divide_up(batch_.length_group, shards_);
  std::vector<PlannedPair> pairs;
  for (int64_t tokens = 0; position_.pair < pairs_; ++position_.pair) {
    tokens += upcoming().target_length;
    if (batch_.sentences > 0 ? std::ssize(pairs) == batch_.sentences : tokens > batch_.tokens && !pairs.empty()) break;
    pairs.push_back(upcoming());
  }
  if (position_.pair == pairs_) {
    position_ = {.epoch = position_.epoch + 1};
    window_.clear();
  }
  return pairs;
}

const PlannedPair& DataPlan::upcoming() {
  if (window_.empty() || position_.pair >= window_start_ + std::ssize(window_)) {
    const int64_t full = int64_t{kWindowRows} * shards_;
    Random random{seed_, kWindowOrder, static_cast<uint64_t>(position_.epoch)};
    window_start_ = 0;
    for (const int window : random.permutation(static_cast<int>(divide_up(pairs_, full)))) {
      const int64_t size = std::min(full, pairs_ - window * full);
      if (position_.pair < window_start_ + size) {
        arrange_window(window);
        break;
      }
      window_start_ += size;
    }
  }
  return window_[position_.pair - window_start_];
}

// Each shard's rows are shuffled, and perhaps sorted by length. Then the shards take turns, all visiting their places
// in one order: so neighbours have like lengths, and every rank gets a like share of an update.
void DataPlan::arrange_window(int window) {
  const int64_t first = int64_t{window} * kWindowRows * shards_;
  const int64_t size = std::min(int64_t{kWindowRows} * shards_, pairs_ - first);
  std::vector<int32_t> sources, targets;
  lengths_.read([&](const Hdf5Reader& file) {
    sources = file.read<int32_t>("source", first, size);
    targets = file.read<int32_t>("target", first, size);
  });
  std::vector<std::vector<PlannedPair>> by_shard(shards_);
  for (int64_t i = 0; i < size; ++i) {
    const int shard = static_cast<int>(i % shards_);
    by_shard[shard].push_back({shard, (first + i) / shards_, sources[i] + 1, targets[i] + 1});
  }

  const auto epoch = static_cast<uint64_t>(position_.epoch), key = static_cast<uint64_t>(window);
  for (uint64_t shard = 0; shard < by_shard.size(); ++shard) {
    Random{seed_, kRowOrder, epoch, key, shard}.shuffle(by_shard[shard]);
    if (position_.run > 0) std::ranges::stable_sort(by_shard[shard], {}, &PlannedPair::target_length);
  }

  window_.clear();
  const int run = std::max(position_.run, 1), places = static_cast<int>(by_shard.front().size());
  for (const int chosen : Random{seed_, kRunOrder, epoch, key}.permutation(divide_up(places, run))) {
    for (int place = chosen * run; place < (chosen + 1) * run; ++place) {
      for (const auto& rows : by_shard) {
        if (place < std::ssize(rows)) window_.push_back(rows[place]);
      }
    }
  }
}

}  // namespace convoy
