#pragma once

#include "ops/tensor.h"
#include "sharding/packing.h"

namespace convoy {

// One side of a batch, as int32 tensors. sharding/packing.h says what each holds.
struct Rows {
  Tensor tokens, labels, positions, sentences, keys, order, offsets;
  int longest = 0;
  bool full = false;  // known to have `longest` rows in every slot, and none spare

  int count() const { return extent(sentences, 0); }
  int slots() const { return extent(offsets, 0) - 1; }
};

// Views of one buffer on the device, so that loading the next batch of the same shape is one copy.
struct Batch {
  Batch(const PackedBatch& packed, at::Device device);

  // Does not wait for the device.
  void load(const PackedBatch& packed) const;

  Tensor words;
  Tensor update, token_count, learning_rate;  // one element each
  Rows source, target;
};

}  // namespace convoy
