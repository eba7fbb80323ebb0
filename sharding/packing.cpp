#include "sharding/packing.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "base/arithmetic.h"

namespace convoy {
namespace {

int next_power_of_two(int value) { return static_cast<int>(std::bit_ceil(static_cast<unsigned>(value))); }

class SideWriter {
 public:
  SideWriter(int32_t* words, int slots, SideShape shape) : words_(words), slots_(slots), rows_(shape.rows) {
    for (const RowField field : {kTokens, kLabels, kSentences}) std::fill_n(&at(field, 0), rows_, -1);
  }

  void add_row(Token token, Token label, int position, int first_key) {
    at(kTokens, row_) = token;
    at(kLabels, row_) = label;
    at(kPositions, row_) = position;
    at(kSentences, row_) = slot_;
    at(kKeys, row_++) = first_key + position;
  }

  void end_sentence() { at(kRowFields, ++slot_) = row_; }

  void finish() {
    while (slot_ < slots_) end_sentence();
    // A counting sort: a comparison sort would take longer than a small model's update on a GPU.
    const std::span<const int32_t> tokens(&at(kTokens, 0), rows_);
    std::vector<int32_t> starts(std::ranges::max(tokens) + 2);  // by token, from -1
    for (const int32_t token : tokens) ++starts[token + 1];
    std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), 0);
    for (int row = 0; row < rows_; ++row) at(kOrder, starts[tokens[row] + 1]++) = row;
  }

 private:
  int32_t& at(RowField field, int row) { return words_[int64_t{field} * rows_ + row]; }

  int32_t* words_;
  int slots_, rows_, slot_ = 0, row_ = 0;
};

Token token_at(const Tokens& tokens, int position) {
  return position >= 0 && position < std::ssize(tokens) ? tokens[position] : kEndMark;
}

Token within(int vocabulary, Token token) { return token < vocabulary ? token : kUnknown; }

}  // namespace

void BatchShape::add(int source_length, int target_length) {
  ++slots;
  source = {source.rows + source_length, std::max(source.longest, source_length)};
  target = {target.rows + target_length, std::max(target.longest, target_length)};
}

void BatchShape::cover(const BatchShape& other) {
  slots = std::max(slots, other.slots);
  source = {std::max(source.rows, other.source.rows), std::max(source.longest, other.source.longest)};
  target = {std::max(target.rows, other.target.rows), std::max(target.longest, other.target.longest)};
}

BatchShape BatchShape::capacity(ShapeBuckets buckets, int scale_rows) const {
  // At most a thirty-second of the larger side is padding; small batches are bound by latency and can afford more.
  const int step = buckets == ShapeBuckets::kNone
                       ? 8
                       : std::max(128, next_power_of_two(std::max({source.rows, target.rows, scale_rows})) / 64);
  const auto round_side = [&](SideShape side) -> SideShape {
    const int rows = round_up(std::max(side.rows, 1), step);
    if (buckets == ShapeBuckets::kNone) return {rows, std::max(side.longest, 1)};
    return {rows, buckets == ShapeBuckets::kTokens ? rows : std::max(32, next_power_of_two(side.longest))};
  };
  BatchShape rounded{std::max(slots, 1), round_side(source), round_side(target)};
  if (buckets == ShapeBuckets::kTokens) rounded.slots = std::min(rounded.source.rows, rounded.target.rows);
  if (buckets == ShapeBuckets::kTokensAndSentences) rounded.slots = next_power_of_two(slots);
  return rounded;
}

PackedBatch pack(std::span<const KeyedPair> pairs, const BatchShape& shape, const Vocabularies& vocabularies) {
  const int64_t target_start = kHeaderFields + PackedBatch::side_size(shape.slots, shape.source);
  PackedBatch batch{shape, std::vector<int32_t>(target_start + PackedBatch::side_size(shape.slots, shape.target))};
  SideWriter source(&batch.words[kHeaderFields], shape.slots, shape.source);
  SideWriter target(&batch.words[target_start], shape.slots, shape.target);
  for (const auto& [pair, source_key, target_key] : pairs) {
    for (int i = 0; i <= std::ssize(pair->source); ++i) {
      const Token copied = token_at(pair->copies.empty() ? pair->source : pair->copies, i);
      source.add_row(within(vocabularies.source, token_at(pair->source, i)), copied, i, source_key);
    }
    for (int i = 0; i <= std::ssize(pair->target); ++i) {
      const Token label = token_at(pair->target, i),
                  previous = within(vocabularies.target, token_at(pair->target, i - 1));
      target.add_row(previous, vocabularies.copying ? label : within(vocabularies.target, label), i, target_key);
    }
    source.end_sentence();
    target.end_sentence();
  }
  source.finish();
  target.finish();
  return batch;
}

PackedBatch pack(std::span<const EncodedPair> pairs, const Vocabularies& vocabularies) {
  BatchShape shape;
  std::vector<KeyedPair> keyed;
  for (const EncodedPair& pair : pairs) {
    keyed.push_back({&pair, shape.source.rows, shape.target.rows});
    shape.add(static_cast<int>(pair.source.size()) + 1, static_cast<int>(pair.target.size()) + 1);
  }
  PackedBatch batch = pack(keyed, shape.capacity(ShapeBuckets::kNone), vocabularies);
  batch.words[kUpdateTokens] = shape.target.rows;
  return batch;
}

}  // namespace convoy
