// One head of one sentence is a few small matrix products, which fit in a core's cache.
#include "kernels/attention.h"

#include <cmath>
#include <vector>

#include "kernels/cpu/multiply.h"
#include "kernels/cpu/simd.h"

namespace convoy::kernels {
namespace {

// Returns the log of the denominator.
CONVOY_INLINE float softmax(float* x, int count) {
  const float max = max_of(x, count);
  for (int i = 0; i < count; ++i) x[i] = fast_exp(x[i] - max);
  const float sum = sum_of(count, [=](int i) { return x[i]; }), inverse = 1 / sum;
  for (int i = 0; i < count; ++i) x[i] *= inverse;
  return max + std::log(sum);
}

struct Head {
  const Attention<float>& a;
  int head, first_query, queries, first_key, keys;

  Operand of_queries(Strided<float> m, bool transposed = false) const {
    return {at(m, first_query), m.stride, transposed};
  }
  Operand of_keys(Strided<float> m, bool transposed = false) const { return {at(m, first_key), m.stride, transposed}; }
  float* at(Strided<float> m, int row) const { return row_of(m.data, row, m.stride) + int64_t{head} * a.head_size; }
  float& log_sum(int query) const { return row_of(a.log_sum, head, a.queries.rows)[first_query + query]; }
  int seen_by(int query) const { return a.causal ? query + 1 : keys; }
};

// `p` is scratch, [queries, keys].
CONVOY_SIMD void forward(const Head& h, float* p) {
  const Attention<float>& a = h.a;
  multiply(h.of_queries(a.q), h.of_keys(a.k, true), p, h.keys, h.queries, h.keys, a.head_size, a.scale);
  for (int query = 0; query < h.queries; ++query) {
    float* row = row_of(p, query, h.keys);
    h.log_sum(query) = softmax(row, h.seen_by(query));
    std::fill(row + h.seen_by(query), row + h.keys, 0.0F);
  }
  multiply({p, h.keys}, h.of_keys(a.v), h.at(a.out, h.first_query), a.out.stride, h.queries, a.head_size, h.keys);
}

CONVOY_SIMD void backward(const Head& h, float* p, float* d_score) {
  const Attention<float>& a = h.a;
  multiply(h.of_queries(a.q), h.of_keys(a.k, true), p, h.keys, h.queries, h.keys, a.head_size, a.scale);
  multiply(h.of_queries(a.d_out), h.of_keys(a.v, true), d_score, h.keys, h.queries, h.keys, a.head_size);
  for (int query = 0; query < h.queries; ++query) {
    float *weights = row_of(p, query, h.keys), *gradient = row_of(d_score, query, h.keys);
    const float log_sum = h.log_sum(query);
    const int seen = h.seen_by(query), keys = h.keys;
    for (int i = 0; i < keys; ++i) weights[i] = i < seen ? fast_exp(weights[i] - log_sum) : 0;
    const float delta = sum_of(keys, [=](int i) { return weights[i] * gradient[i]; });
    for (int i = 0; i < keys; ++i) gradient[i] = weights[i] * (gradient[i] - delta);
  }
  multiply({p, h.keys, true}, h.of_queries(a.d_out), h.at(a.d_v, h.first_key), a.d_v.stride, h.keys, a.head_size,
           h.queries);
  multiply({d_score, h.keys}, h.of_keys(a.k), h.at(a.d_q, h.first_query), a.d_q.stride, h.queries, a.head_size, h.keys,
           a.scale);
  multiply({d_score, h.keys, true}, h.of_queries(a.q), h.at(a.d_k, h.first_key), a.d_k.stride, h.keys, a.head_size,
           h.queries, a.scale);
}

void clear_rows(const Attention<float>& a, Strided<float> m, int first, int last) {
  for (int row = first; row < last; ++row) std::fill_n(row_of(m.data, row, m.stride), a.heads * a.head_size, 0.0F);
}

// `scores` is scratch, [heads, max_steps]. Rows of the cache are visited whole, so that memory is read in long runs.
CONVOY_SIMD void attend_to_history(const AttendHistory<float>& a, int row, float* scores) {
  const int size = a.head_size, width = a.heads * size, position = a.positions[row], count = position + 1;
  const float* query = row_of(a.qkv, row, int64_t{3} * width);
  int32_t* ancestors = row_of(a.ancestors, row, a.max_steps);
  ancestors[position] = position * a.rows_per_step + row;
  const auto cached = [&](int step) { return row_of(a.cache, ancestors[step], int64_t{2} * width); };
  std::copy_n(query + width, 2 * width, cached(position));

  for (int step = 0; step < count; ++step) {
    for (int head = 0; head < a.heads; ++head) {
      const float *q = row_of(query, head, size), *k = row_of(cached(step), head, size);
      float dot = 0;
#pragma omp simd reduction(+ : dot)
      for (int i = 0; i < size; ++i) dot += q[i] * k[i];
      scores[head * count + step] = dot * a.scale;
    }
  }
  for (int head = 0; head < a.heads; ++head) softmax(row_of(scores, head, count), count);
  float* out = row_of(a.out, row, width);
  std::fill_n(out, width, 0.0F);
  for (int step = 0; step < count; ++step) {
    const float* value = cached(step) + width;
    for (int head = 0; head < a.heads; ++head) {
      const float weight = scores[head * count + step];
#pragma omp simd
      for (int i = head * size; i < (head + 1) * size; ++i) out[i] += weight * value[i];
    }
  }
}

}  // namespace

void run(const Attention<float>& args) {
  const int32_t *queries = args.queries.offsets, *keys = args.keys.offsets;
  const int slots = args.queries.slots;
#pragma omp parallel
  {
    std::vector<float> scratch;
#pragma omp for schedule(dynamic, 4)
    for (int task = 0; task < slots * args.heads; ++task) {
      const int s = task / args.heads;
      const Head head{args, task % args.heads, queries[s], queries[s + 1] - queries[s], keys[s], keys[s + 1] - keys[s]};
      const size_t size = static_cast<size_t>(head.queries) * head.keys;
      if (size == 0) continue;
      scratch.resize(std::max(scratch.size(), 2 * size));
      args.backward ? backward(head, scratch.data(), &scratch[size]) : forward(head, scratch.data());
    }
  }

  // The rows of sentences that are empty on the other side, and then the spare ones.
  for (int s = 0; s <= slots; ++s) {
    const int query_end = s < slots ? queries[s + 1] : args.queries.rows,
              key_end = s < slots ? keys[s + 1] : args.keys.rows;
    if (s < slots && query_end > queries[s] && key_end > keys[s]) continue;
    clear_rows(args, args.backward ? args.d_q : args.out, queries[s], query_end);
    if (!args.backward) continue;
    clear_rows(args, args.d_k, keys[s], key_end);
    clear_rows(args, args.d_v, keys[s], key_end);
  }
}

void run(const AttendHistory<float>& args) {
#pragma omp parallel
  {
    std::vector<float> scores(static_cast<size_t>(args.heads) * args.max_steps);
#pragma omp for
    for (int row = 0; row < args.rows; ++row) attend_to_history(args, row, scores.data());
  }
}

}  // namespace convoy::kernels
