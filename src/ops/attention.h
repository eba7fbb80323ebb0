// Scaled dot-product attention with several heads. Queries, keys and values lie side by side as their projections made
// them.
#pragma once

#include "ops/batch.h"
#include "ops/parameters.h"

namespace convoy::ops {

// The axis of `count` heads, each padded to a size that the kernels of this precision serve. Below, `width` is its
// stored size.
Axis head_axis(int size, int count, at::ScalarType precision);

// Whether attention on tensors like `x` runs as kernels, which need no padded batch.
bool uses_attention_kernel(const Tensor& x, Axis heads);

// `qkv` is [rows, 3 * width].
Tensor self_attention(const Tensor& qkv, const Rows& rows, Axis heads, bool causal);

// `q` is [query rows, width], and `kv` is [key rows, 2 * width].
Tensor cross_attention(const Tensor& q, const Rows& queries, const Tensor& kv, const Rows& keys, Axis heads);

// The weights of cross_attention, as their mean over the heads: [query rows, longest key sentence].
Tensor cross_attention_map(const Tensor& q, const Rows& queries, const Tensor& kv, const Rows& keys, Axis heads);

// Where hypotheses' earlier steps lie in a cache.
struct History {
  Tensor ancestors;       // int32 [hypotheses, max steps]: the cache's row for each position so far
  int rows_per_step = 0;  // each position has this many rows of the cache

  int64_t get_cache_row_count() const { return rows_per_step * ancestors.size(1); }
};

// Causal self_attention for one step of decoding, at int32 `positions`. It stores the step's keys and values in
// `cache`, [history.get_cache_row_count(), 2 * width], and their rows in the history.
Tensor attend_history(const Tensor& qkv, const Tensor& positions, const Tensor& cache, const History& history,
                      Axis heads);

}  // namespace convoy::ops
