#include "ops/batch.h"

#include <algorithm>

namespace convoy {
namespace {

Rows rows_in(const Tensor& words, int64_t start, int slots, SideShape shape) {
  const auto field = [&](RowField which) { return words.narrow(0, start + int64_t{which} * shape.rows, shape.rows); };
  return {.tokens = field(kTokens),
          .labels = field(kLabels),
          .positions = field(kPositions),
          .sentences = field(kSentences),
          .keys = field(kKeys),
          .order = field(kOrder),
          .offsets = words.narrow(0, start + int64_t{kRowFields} * shape.rows, slots + 1),
          .longest = shape.longest};
}

}  // namespace

Batch::Batch(const PackedBatch& packed, at::Device device)
    : words(at::empty({std::ssize(packed.words)}, at::dtype(at::kInt).device(device))),
      update(words.narrow(0, kUpdateNumber, 1)),
      token_count(words.narrow(0, kUpdateTokens, 1)),
      learning_rate(words.narrow(0, kLearningRate, 1).view(at::kFloat)),
      source(rows_in(words, kHeaderFields, packed.shape.slots, packed.shape.source)),
      target(rows_in(words, kHeaderFields + PackedBatch::side_size(packed.shape.slots, packed.shape.source),
                     packed.shape.slots, packed.shape.target)) {
  load(packed);
}

void Batch::load(const PackedBatch& packed) const {
  // LibTorch keeps a pinned block from being used again until the copy from it is done.
  const Tensor staged = at::empty({words.numel()}, at::dtype(at::kInt).pinned_memory(words.is_cuda()));
  std::ranges::copy(packed.words, staged.mutable_data_ptr<int32_t>());
  words.copy_(staged, /*non_blocking=*/true);
}

}  // namespace convoy
