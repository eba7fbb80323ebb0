// Which pairs are held out, and which others training must then not see.
#pragma once

#include <unordered_set>

#include "text/pair_reader.h"

namespace convoy {

struct HoldOutSettings {
  double valid_share = 0.02, test_share = 0.02;
  int limit = 3000;
  std::string split_by = "source";
  bool drop_overlap = true;

  void declare(Options& options);
};

// Holds out the first input's pairs with the lowest hashes. It sees each of them twice: in observe(), and after
// decide() in take().
class HoldOut {
 public:
  explicit HoldOut(HoldOutSettings settings) : settings_(std::move(settings)) {}

  // Of --valid or --test. They come before all others.
  void add_given(const TextPair& pair);
  void observe(const TextPair& pair, int64_t index);
  // Returns whether any pair is held out.
  bool decide();
  // "valid", "test", or null for training.
  const char* take(const TextPair& pair, int64_t index);

  // For a training pair of any input, once all are taken.
  bool overlaps(const TextPair& pair) const;

 private:
  bool is_given(const TextPair& pair) const;
  bool is_eligible(const TextPair& pair) const { return pair.source != pair.target && !is_given(pair); }
  uint64_t compute_key(const TextPair& pair, int64_t index) const;

  HoldOutSettings settings_;
  std::vector<uint64_t> keys_;
  uint64_t valid_below_ = 0, test_below_ = 0;
  // Hashes:
  std::unordered_set<uint64_t> given_pairs_, held_out_sentences_, sampled_targets_;
  bool are_targets_labels_ = false;
};

}  // namespace convoy
