// A block takes one head of a tile of consecutive rows, whichever sentences they belong to, and each
// warp takes 16 of the rows. The partners of a row (the keys that a query sees, or the queries that
// see a key) are consecutive rows of the other side, and so are those of a whole tile. The block
// brings them into shared memory chunk by chunk; a warp visits just its own partners, 16 at a step.
// Every result is summed by one warp in a fixed order, so it repeats bit for bit.
#include <algorithm>
#include <cfloat>
#include <climits>

#include "kernels/attention.h"
#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/mma.cuh"

namespace convoy::kernels {
namespace {

using namespace mma;
using Matrix = Strided<Bf16>;
using Arguments = Attention<Bf16>;

constexpr int kWarps = 4;
constexpr int kThreads = 32 * kWarps;
constexpr int kTileRows = 16 * kWarps;
constexpr float kLog2E = 1.44269504f;

// D is the head size throughout. One chunk usually holds all the partners of a tile, so there is no
// double buffering: the other blocks on the multiprocessor compute while this one waits.
template <int D>
constexpr int kChunkRows = D <= 64 ? 128 : 64;
template <int D>
constexpr int kBackwardBlocksPerSm = D <= 64 ? 4 : 2;  // Caps the registers.

// Heads vary fastest in the grid, so that blocks running together read whole rows.
__device__ int head() { return blockIdx.x; }
__device__ int tile_begin() { return blockIdx.z * kTileRows; }
__device__ int warp_offset() { return threadIdx.x / 32 * 16; }

template <int D>
__device__ bf16* head_row(Matrix m, int row) {
  return m.data + int64_t{row} * m.stride + head() * D;
}

template <class Layout>
__device__ Layout& shared_memory() {
  extern __shared__ uint4 memory[];
  return reinterpret_cast<Layout&>(memory[0]);
}

struct Span {
  int begin, end;
  __device__ bool contains(int row) const { return begin <= row && row < end; }
  __device__ Span first(int count) const { return {begin, min(end, begin + count)}; }
};

// The smallest span that covers all of `spans`.
__device__ Span hull(const Span* spans, int count) {
  int begin = INT_MAX, end = 0;
  for (int i = lane(); i < count; i += 32) begin = min(begin, spans[i].begin), end = max(end, spans[i].end);
  return {__reduce_min_sync(~0u, begin), __reduce_max_sync(~0u, end)};
}

enum Side { kQueries, kKeys };

struct Partners {
  Span of_row[2], of_warp, of_tile;

  // The block-diagonal mask, for an element of the step that starts at row `step`.
  __device__ bool include(int step, int element) const {
    return of_row[half_of(element)].contains(step + column_of(element));
  }
  // Steps start at multiples of 16 within the chunk, so that none runs over its edge.
  __device__ Span steps_in(Span chunk) const {
    return {chunk.begin + max(of_warp.begin - chunk.begin, 0) / 16 * 16, min(of_warp.end, chunk.end)};
  }
};

__device__ Partners find_partners(const Arguments& a, Side side) {
  const Packing& own = side == kQueries ? a.queries : a.keys;
  const Packing& other = side == kQueries ? a.keys : a.queries;
  __shared__ Span spans[kTileRows];
  if (threadIdx.x < kTileRows) {
    const int row = tile_begin() + threadIdx.x;
    const int sentence = row < own.rows ? own.sentence[row] : -1;
    Span span = {INT_MAX, 0};  // Empty, and widens no hull.
    if (sentence >= 0) {
      span = {other.offsets[sentence], other.offsets[sentence + 1]};
      if (a.causal) span = side == kQueries ? Span{span.begin, row + 1} : Span{row, span.end};
    }
    spans[threadIdx.x] = span;
  }
  __syncthreads();
  const Span* mine = spans + warp_offset();
  return {{mine[row_in(0)], mine[row_in(1)]}, hull(mine, 16), hull(spans, kTileRows)};
}

// Starts copying `rows`, padded to whole steps with zeros: a stray NaN would survive a zero weight.
template <int D>
__device__ void fetch(Row<D>* to, Matrix from, Span rows) {
  constexpr int kLanesPerRow = D / 8;
  const int count = rows.end - rows.begin, column = threadIdx.x % kLanesPerRow * 8;
  for (int r = threadIdx.x / kLanesPerRow; r < (count + 15) / 16 * 16; r += kThreads / kLanesPerRow) {
    copy_async(&to[r][column], head_row<D>(from, rows.begin + min(r, count - 1)) + column, r < count);
  }
}

// Writes each warp's strip by way of `staging`, so that global memory sees 16-byte stores.
template <int D>
__device__ void write_tile(Matrix to, Span tile, const Sum (&strip)[D / 16], Row<D>* staging) {
  constexpr int kLanesPerRow = D / 8;
  await_copies();  // A tile without partners has not yet waited for its own rows.
  store(staging + warp_offset(), strip);
  __syncwarp();
  for (int i = 0; i < 16; i += 32 / kLanesPerRow) {
    const int r = warp_offset() + i + lane() / kLanesPerRow, column = lane() % kLanesPerRow * 8;
    if (tile.begin + r < tile.end) {
      reinterpret_cast<uint4&>(head_row<D>(to, tile.begin + r)[column]) = reinterpret_cast<uint4&>(staging[r][column]);
    }
  }
}

template <int D>
struct ForwardMemory {
  Row<D> q[kTileRows], k[kChunkRows<D>], v[kChunkRows<D>];
};

template <int D>
__global__ __launch_bounds__(kThreads) void forward(const __grid_constant__ Arguments a) {
  auto& shared = shared_memory<ForwardMemory<D>>();
  const Span tile = Span{tile_begin(), a.queries.rows}.first(kTileRows);
  fetch<D>(shared.q, a.q, tile);
  const Partners partners = find_partners(a, kQueries);

  // Online softmax in base 2. The peak starts finite to keep inf - inf out of fully masked steps.
  Sum out[D / 16] = {};
  float peak[2] = {-FLT_MAX, -FLT_MAX}, total[2] = {};
  for (Span rest = partners.of_tile; rest.begin < rest.end; rest.begin += kChunkRows<D>) {
    const Span chunk = rest.first(kChunkRows<D>), steps = partners.steps_in(chunk);
    fetch<D>(shared.k, a.k, chunk);
    fetch<D>(shared.v, a.v, chunk);
    await_copies();
    Operand q[D / 16];
    load(q, shared.q + warp_offset());
    for (int step = steps.begin; step < steps.end; step += 16) {
      Sum p = dot_products(q, shared.k + (step - chunk.begin));
      float next_peak[2] = {peak[0], peak[1]}, decay[2];
      for (int i = 0; i < 8; ++i) {
        p.at[i] = partners.include(step, i) ? p.at[i] * (a.scale * kLog2E) : -INFINITY;
        next_peak[half_of(i)] = fmaxf(next_peak[half_of(i)], p.at[i]);
      }
      for (int half = 0; half < 2; ++half) {
        next_peak[half] = row_max(next_peak[half]);
        decay[half] = fast_exp2(peak[half] - next_peak[half]);
        peak[half] = next_peak[half];
        total[half] *= decay[half];
      }
      for (int i = 0; i < 8; ++i) {
        p.at[i] = fast_exp2(p.at[i] - peak[half_of(i)]);
        total[half_of(i)] += p.at[i];
      }
      scale_rows(out, decay);
      add_weighted(out, p, shared.v + (step - chunk.begin));
    }
    __syncthreads();
  }

  for (int half = 0; half < 2; ++half) {
    total[half] = fmaxf(row_sum(total[half]), 1);  // The peak alone adds 1: only empty rows have less.
    const int row = tile.begin + warp_offset() + row_in(half);
    if (row < tile.end && lane() % 4 == 0) a.log_sum[head() * a.queries.rows + row] = peak[half] + log2f(total[half]);
  }
  scale_rows(out, {1 / total[0], 1 / total[1]});
  write_tile<D>(a.out, tile, out, shared.q);
}

// delta = out . d_out, the weighted mean that the softmax's gradient subtracts from each query's d_p.
template <int D>
__global__ __launch_bounds__(kThreads) void find_delta(const __grid_constant__ Arguments a) {
  struct alignas(16) Piece {
    bf16 at[8];
  };
  float delta[2] = {};
  for (int half = 0; half < 2; ++half) {
    const int row = min(tile_begin() + warp_offset() + row_in(half), a.queries.rows - 1);
    for (int column = 0; column < D; column += 32) {
      const Piece out = reinterpret_cast<Piece*>(head_row<D>(a.out, row) + column)[lane() % 4];
      const Piece d_out = reinterpret_cast<Piece*>(head_row<D>(a.d_out, row) + column)[lane() % 4];
      for (int i = 0; i < 8; ++i) delta[half] += __bfloat162float(out.at[i]) * __bfloat162float(d_out.at[i]);
    }
  }
  for (int half = 0; half < 2; ++half) {
    const int row = tile_begin() + warp_offset() + row_in(half);
    const float sum = row_sum(delta[half]);
    if (row < a.queries.rows && lane() % 4 == 0) a.delta[head() * a.queries.rows + row] = sum;
  }
}

struct alignas(8) QueryStats {
  float log_sum, delta;
};

__device__ QueryStats query_stats(const Arguments& a, int row) {
  const int index = head() * a.queries.rows + min(row, a.queries.rows - 1);
  return {a.log_sum[index], a.delta[index]};
}

// The two sides mirror each other. Call (q, d_out) the queries' (x, y), and (k, v) the keys'. Then
//   p = softmax(x . other x),   d_score = p (y . other y - delta),   d_x = sum of d_score * other x,
// and the keys also need d_v = sum of p * other y.
template <int D>
struct BackwardMemory {
  Row<D> x[kTileRows], y[kTileRows], other_x[kChunkRows<D>], other_y[kChunkRows<D>];
  QueryStats other_stats[kChunkRows<D>];
};

template <int D, Side side>
__device__ void backward_tile(const Arguments& a) {
  constexpr bool keys = side == kKeys;
  auto& shared = shared_memory<BackwardMemory<D>>();
  const Span tile = Span{tile_begin(), keys ? a.keys.rows : a.queries.rows}.first(kTileRows);
  if (tile.begin >= tile.end) return;  // The grid is sized for the longer side.
  fetch<D>(shared.x, keys ? a.k : a.q, tile);
  fetch<D>(shared.y, keys ? a.v : a.d_out, tile);
  QueryStats own_stats[2];
  if constexpr (!keys) {
    for (int half = 0; half < 2; ++half) own_stats[half] = query_stats(a, tile.begin + warp_offset() + row_in(half));
  }
  const Partners partners = find_partners(a, side);

  Sum d_x[D / 16] = {}, d_v[D / 16] = {};
  for (Span rest = partners.of_tile; rest.begin < rest.end; rest.begin += kChunkRows<D>) {
    const Span chunk = rest.first(kChunkRows<D>), steps = partners.steps_in(chunk);
    fetch<D>(shared.other_x, keys ? a.q : a.k, chunk);
    fetch<D>(shared.other_y, keys ? a.d_out : a.v, chunk);
    if constexpr (keys) {
      for (int r = threadIdx.x; r < kChunkRows<D>; r += kThreads) {
        shared.other_stats[r] = query_stats(a, chunk.begin + r);
      }
    }
    await_copies();
    Operand x[D / 16], y[D / 16];
    load(x, shared.x + warp_offset());
    load(y, shared.y + warp_offset());
    for (int step = steps.begin; step < steps.end; step += 16) {
      const int r = step - chunk.begin;
      const Sum score = dot_products(x, shared.other_x + r), d_p = dot_products(y, shared.other_y + r);
      Sum p, d_score;
      for (int i = 0; i < 8; ++i) {
        const QueryStats stats = keys ? shared.other_stats[r + column_of(i)] : own_stats[half_of(i)];
        const bool seen = partners.include(step, i);
        p.at[i] = seen ? fast_exp2(score.at[i] * (a.scale * kLog2E) - stats.log_sum) : 0;
        d_score.at[i] = seen ? p.at[i] * (d_p.at[i] - stats.delta) : 0;  // A spare row's d_p may be NaN.
      }
      add_weighted(d_x, d_score, shared.other_x + r);
      if constexpr (keys) add_weighted(d_v, p, shared.other_y + r);
    }
    __syncthreads();
  }

  scale_rows(d_x, {a.scale, a.scale});
  write_tile<D>(keys ? a.d_k : a.d_q, tile, d_x, shared.x);
  if constexpr (keys) write_tile<D>(a.d_v, tile, d_v, shared.y);
}

// Both sides in one launch: they read the same rows at about the same time, so one finds them in L2.
template <int D>
__global__ __launch_bounds__(kThreads, kBackwardBlocksPerSm<D>) void backward(const __grid_constant__ Arguments a) {
  if (blockIdx.y == kQueries) {
    backward_tile<D, kQueries>(a);
  } else {
    backward_tile<D, kKeys>(a);
  }
}

void launch(void (*kernel)(Arguments), const Arguments& a, int sides, int rows, size_t shared_bytes, Stream stream) {
  launch_kernel("attention", kernel, {dim3(a.heads, sides, (rows + kTileRows - 1) / kTileRows), kThreads, shared_bytes},
                stream, a);
}

template <int D>
void launch_pass(const Arguments& a, Stream stream) {
  if (!a.backward) return launch(forward<D>, a, 1, a.queries.rows, sizeof(ForwardMemory<D>), stream);
  launch(find_delta<D>, a, 1, a.queries.rows, 0, stream);
  launch(backward<D>, a, 2, std::max(a.queries.rows, a.keys.rows), sizeof(BackwardMemory<D>), stream);
}

}  // namespace

void run(const Attention<Bf16>& args, Stream stream) {
  for (const Matrix& m : {args.q, args.k, args.v, args.out, args.d_out, args.d_q, args.d_k, args.d_v}) {
    require(reinterpret_cast<uintptr_t>(m.data) % 16 == 0 && m.stride % 8 == 0, "attention");
  }
  require(args.head_size == 32 || args.head_size == 64 || args.head_size == 128, "attention");
  require(!args.causal || args.queries.offsets == args.keys.offsets, "attention");
  (args.head_size == 32 ? launch_pass<32> : args.head_size == 64 ? launch_pass<64> : launch_pass<128>)(args, stream);
}

}  // namespace convoy::kernels
