#include "sharding/hold_out.h"

#include <algorithm>
#include <cmath>

#include "base/hash.h"
#include "base/random.h"

namespace convoy {
namespace {

constexpr size_t kTargetSampleSize = 20'000;

// The same in either direction.
uint64_t hash_pair(const TextPair& pair) { return hash_of(pair.source) + hash_of(pair.target); }

}  // namespace

void HoldOutSettings::declare(Options& options) {
  options.add("valid-share", valid_share, "Of the first input's pairs, held out for validation unless --valid is given")
      .at_most(0.5);
  options.add("test-share", test_share, "Of those pairs, held out for testing unless --valid or --test is given")
      .at_most(0.4);
  options.add("held-out-limit", limit, "The most pairs in each held-out set; 0 is no limit");
  options
      .add("split-by", split_by, "By source, training sees no held-out sentence; by pair, the split is plainly random")
      .one_of({"source", "pair"});
  options.add("drop-overlap", drop_overlap, "Drop training pairs that overlap a held-out set");
}

uint64_t HoldOut::compute_key(const TextPair& pair, int64_t index) const {
  return settings_.split_by == "source" ? hash_of(pair.source) : Random{0, static_cast<uint64_t>(index)}.next();
}

void HoldOut::add_given(const TextPair& pair) { given_pairs_.insert(hash_pair(pair)); }

bool HoldOut::is_given(const TextPair& pair) const {
  return !given_pairs_.empty() && given_pairs_.contains(hash_pair(pair));
}

void HoldOut::observe(const TextPair& pair, int64_t index) {
  if (settings_.valid_share + settings_.test_share == 0 || !is_eligible(pair)) return;
  if (keys_.size() < kTargetSampleSize) sampled_targets_.insert(hash_of(pair.target));
  keys_.push_back(compute_key(pair, index));
}

bool HoldOut::decide() {
  if (keys_.empty()) return false;
  // If targets repeat this often, nothing would be left without the held-out ones.
  are_targets_labels_ = 10 * sampled_targets_.size() <= std::min(keys_.size(), kTargetSampleSize);
  std::ranges::sort(keys_);
  auto start = keys_.begin();
  // The key at which the next set ends. Equal keys stay together, and the highest always goes to training.
  const auto threshold = [&](double share) {
    int64_t count = std::llround(share * static_cast<double>(keys_.size()));
    if (settings_.limit > 0) count = std::min<int64_t>(count, settings_.limit);
    uint64_t key = start[std::min(count, keys_.end() - start - 1)];
    if (share > 0 && key == *start && key != keys_.back()) key = *std::ranges::upper_bound(keys_, key);  // never empty
    start = std::ranges::lower_bound(keys_, key);
    return key;
  };
  valid_below_ = threshold(settings_.valid_share);
  test_below_ = threshold(settings_.test_share);
  keys_ = std::vector<uint64_t>();
  return true;
}

const char* HoldOut::take(const TextPair& pair, int64_t index) {
  const uint64_t key = compute_key(pair, index);
  if (key >= test_below_ || !is_eligible(pair)) return nullptr;
  if (settings_.split_by == "source") {
    held_out_sentences_.insert(hash_of(pair.source));
    if (!are_targets_labels_) held_out_sentences_.insert(hash_of(pair.target));
  }
  return key < valid_below_ ? "valid" : "test";
}

bool HoldOut::overlaps(const TextPair& pair) const {
  const auto is_held_out = [&](const std::string& text) {
    return !held_out_sentences_.empty() && held_out_sentences_.contains(hash_of(text));
  };
  return settings_.drop_overlap && (is_given(pair) || is_held_out(pair.source) || is_held_out(pair.target));
}

}  // namespace convoy
