#include "ops/attention.h"

#include <bit>
#include <cmath>

#include "kernels/attention.h"
#include "ops/backprop.h"
#include "ops/forms.h"
#include "ops/launch.h"
#include "ops/padding.h"

namespace convoy::ops {
namespace {

const char* unless_served(Axis heads) {
  const int size = heads.part_stride();
  return size == 32 || size == 64 || size == 128 ? nullptr : "heads of up to 128";
}

float scale_for(Axis heads) { return 1 / std::sqrt(static_cast<float>(heads.size)); }

// From [sentences, length, width] to [sentences, heads, length, head size], and back.
Tensor split_heads(const Tensor& x, int heads) { return x.unflatten(2, {heads, -1}).transpose(1, 2); }
Tensor join_heads(const Tensor& x) { return x.transpose(1, 2).flatten(2); }

// For padded inputs; `hidden` marks the keys that a query must not see.
Tensor plain_weights(const Tensor& q, const Tensor& k, Axis heads, const Tensor& hidden = {}) {
  const Tensor scores =
      widened(split_heads(q, heads.parts).matmul(split_heads(k, heads.parts).mT())) * scale_for(heads);
  return (hidden.defined() ? scores.masked_fill(hidden, kMaskedScore) : scores).softmax(-1);
}

Tensor plain_mix(const Tensor& weights, const Tensor& v) {
  return join_heads(weights.to(v.scalar_type()).matmul(split_heads(v, extent(weights, 1))));
}

// The queries are the first columns of `with_q`, and the keys and values the last of `with_kv`, which may be the same
// matrix.
struct Problem {
  Tensor with_q, with_kv;
  Rows queries, keys;
  Axis heads;
  bool causal;
  int width = heads.stored();

  int k_column() const { return extent(with_kv, 1) - 2 * width; }

  Tensor weights() const {
    Tensor hidden = real_places(keys).logical_not().view({keys.slots(), 1, 1, keys.longest});
    if (causal) hidden = hidden | hidden.new_ones({keys.longest, keys.longest}).triu(1);
    return plain_weights(pad(with_q.narrow(1, 0, width), queries), pad(with_kv.narrow(1, k_column(), width), keys),
                         heads, hidden);
  }

  // The backward pass if `d_out` is defined.
  void run(const Tensor& out, const Tensor& log_sum, const Tensor& d_out = {}, const Tensor& d_q = {},
           const Tensor& d_kv = {}) const {
    const Tensor delta = gpu_scratch(out, d_out.defined() ? log_sum.numel() : 0);
    launch(out, [&]<class T>() {
      return kernels::Attention<T>{.backward = d_out.defined(),
                                   .queries = get_packing(queries),
                                   .keys = get_packing(keys),
                                   .heads = heads.parts,
                                   .head_size = heads.part_stride(),
                                   .scale = scale_for(heads),
                                   .causal = causal,
                                   .q = columns(with_q, 0),
                                   .k = columns(with_kv, k_column()),
                                   .v = columns(with_kv, k_column() + width),
                                   .out = raw(out),
                                   .log_sum = raw(log_sum),
                                   .d_out = raw(d_out),
                                   .d_q = columns(d_q, 0),
                                   .d_k = columns(d_kv, k_column()),
                                   .d_v = columns(d_kv, k_column() + width),
                                   .delta = raw(delta)};
    });
  }
};

Tensor attend(const Problem& p) {
  if (!uses_attention_kernel(p.with_q, p.heads)) {
    return unpad(plain_mix(p.weights(), pad(p.with_kv.narrow(1, p.k_column() + p.width, p.width), p.keys)), p.queries);
  }
  const Tensor out = p.with_q.new_empty({p.queries.count(), p.width});
  const Tensor log_sum = out.new_empty({p.heads.parts, p.queries.count()}, at::kFloat);
  p.run(out, log_sum);
  const bool self = p.with_q.is_same(p.with_kv);
  return differentiable({p.with_q, self ? Tensor() : p.with_kv}, {}, {out}, [=](const Tensors& d) {
    const Tensor d_q = out.new_empty(p.with_q.sizes()), d_kv = self ? d_q : out.new_empty(p.with_kv.sizes());
    p.run(out, log_sum, d[0], d_q, d_kv);
    return Tensors{d_q, d_kv};
  })[0];
}

}  // namespace

Axis head_axis(int size, int count, at::ScalarType precision) {
  const bool pads = precision == at::kBFloat16 && size <= 128;
  return {size, count, pads ? static_cast<int>(std::bit_ceil(std::max<unsigned>(size, 32))) : 1};
}

bool uses_attention_kernel(const Tensor& x, Axis heads) { return uses_kernel(Op::kAttention, x, unless_served(heads)); }

Tensor self_attention(const Tensor& qkv, const Rows& rows, Axis heads, bool causal) {
  return attend({qkv, qkv, rows, rows, heads, causal});
}

Tensor cross_attention(const Tensor& q, const Rows& queries, const Tensor& kv, const Rows& keys, Axis heads) {
  return attend({q, kv, queries, keys, heads, false});
}

Tensor cross_attention_map(const Tensor& q, const Rows& queries, const Tensor& kv, const Rows& keys, Axis heads) {
  return unpad(Problem{q, kv, queries, keys, heads, false}.weights().mean(1), queries);
}

Tensor attend_history(const Tensor& qkv, const Tensor& positions, const Tensor& cache, const History& history,
                      Axis heads) {
  const int rows = extent(qkv, 0), width = heads.stored(), max_steps = extent(history.ancestors, 1);
  if (!uses_kernel(Op::kHistory, qkv, unless_served(heads))) {
    const Tensor cache_rows = positions * history.rows_per_step + at::arange(rows, positions.options());
    cache.index_copy_(0, cache_rows.to(at::kLong), qkv.narrow(1, width, 2 * width));
    history.ancestors.scatter_(1, positions.to(at::kLong).unsqueeze(1), cache_rows.unsqueeze(1));
    const Tensor future = at::arange(max_steps, positions.options()) > positions.view({rows, 1, 1, 1});
    const Tensors kv = cache.index_select(0, history.ancestors.flatten()).view({rows, max_steps, -1}).chunk(2, 2);
    const Tensor weights = plain_weights(qkv.narrow(1, 0, width).unsqueeze(1), kv[0], heads, future);
    return plain_mix(weights, kv[1]).squeeze(1).contiguous();
  }
  Tensor out = qkv.new_empty({rows, width});
  launch(qkv, [&]<class T>() {
    return kernels::AttendHistory<T>{.qkv = raw(qkv),
                                     .cache = raw(cache),
                                     .ancestors = raw(history.ancestors),
                                     .positions = raw(positions),
                                     .out = raw(out),
                                     .rows = rows,
                                     .max_steps = max_steps,
                                     .rows_per_step = history.rows_per_step,
                                     .heads = heads.parts,
                                     .head_size = heads.part_stride(),
                                     .scale = scale_for(heads)};
  });
  return out;
}

}  // namespace convoy::ops
