// Sentences end to end, without padding, in one buffer of 32-bit words that a single copy takes to the device.
#pragma once

#include <compare>
#include <span>

#include "text/codec.h"

namespace convoy {

struct SideShape {
  int rows = 0;     // capacity in tokens; those left over are spare
  int longest = 0;  // no sentence is longer

  auto operator<=>(const SideShape&) const = default;
};

// How shapes are rounded up, so that the graph captured for one is used again.
enum class ShapeBuckets : std::uint8_t {
  kNone,
  kTokens,              // for a model whose work depends on the number of tokens alone
  kTokensAndSentences,  // for one whose work also depends on the number of sentences and on the longest
};

struct BatchShape {
  int slots = 0;  // capacity in sentences; those left over are empty
  SideShape source, target;

  // Makes room for one more pair. Lengths count the end mark.
  void add(int source_length, int target_length);
  // Grows to hold `other` instead.
  void cover(const BatchShape& other);
  // Rounded up, as coarsely as a batch of at least `scale_rows` would be.
  BatchShape capacity(ShapeBuckets buckets, int scale_rows = 0) const;

  auto operator<=>(const BatchShape&) const = default;
};

// Each side has these arrays of `rows` words, and then `slots + 1` offsets.
enum RowField : std::uint8_t {
  kTokens,     // what the model reads, which for the target lags by one; -1 in spare rows
  kLabels,     // the target: what to predict. The source: what copying this row gives. -1 in spare rows
  kPositions,  // within the sentence
  kSentences,  // the slot; -1 in spare rows
  kKeys,       // the token's place among those of the whole update, which keys its dropout
  kOrder,      // the rows, sorted by token
  kRowFields
};

// The buffer starts with these, then holds the source and the target.
enum HeaderField : std::uint8_t { kUpdateNumber, kUpdateTokens, kLearningRate, kHeaderFields };

struct PackedBatch {
  BatchShape shape;
  std::vector<int32_t> words;

  static int64_t side_size(int slots, SideShape side) { return int64_t{kRowFields} * side.rows + slots + 1; }
};

// Tokens from these sizes upward are words outside the vocabulary. Only a model that copies sees them, as labels.
struct Vocabularies {
  int source = 0, target = 0;
  bool copying = false;
};

struct KeyedPair {
  const EncodedPair* pair = nullptr;
  int source_key = 0, target_key = 0;  // of each side's first token
};

// Adds the end marks. `shape` must hold the pairs.
PackedBatch pack(std::span<const KeyedPair> pairs, const BatchShape& shape, const Vocabularies& vocabularies);

// The pairs as an update of their own, in the least room.
PackedBatch pack(std::span<const EncodedPair> pairs, const Vocabularies& vocabularies);

}  // namespace convoy
