// The backward pass sums runs of equal tokens in the sorted order. Under Zipf's law a few runs are
// hundreds of rows long, so work is cut into equal chunks rather than into runs. The chunk in which
// a run starts adds its share to the table; later chunks leave theirs as carries for a second
// kernel. Each table row thus has one writer in each kernel, and needs no atomics.
#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/vectors.cuh"
#include "kernels/embedding.h"

namespace convoy::kernels {
namespace {

constexpr int kThreads = 64, kStrip = 8 * kThreads;

__device__ int own_column() { return blockIdx.y * kStrip + 8 * threadIdx.x; }

__global__ void embedding_forward_kernel(const EmbeddingForward<Bf16> args) {
  const int row = blockIdx.x * blockDim.y + threadIdx.y, column = own_column();
  if (row >= args.rows || column >= args.width) return;
  const int token = args.tokens[row], position = args.positions[row];
  Float8 x{};
  if (token >= 0) {
    const Float8 word = load(args.table + static_cast<size_t>(token) * args.width + column);
    const Float8 place = args.position_table
                             ? load(args.position_table + static_cast<size_t>(position) * args.width + column)
                             : Float8{};
    const DropoutMask mask(args.dropout, row, column);
    for (int i = 0; i < 8; ++i) x[i] = (word[i] * args.scale + place[i]) * mask[i];
  }
  store(args.output + static_cast<size_t>(row) * args.width + column, x);
}

// The token at a rank of the sorted order; beyond either end, that of a spare row.
__device__ int token_at(const EmbeddingBackward<Bf16>& args, int rank) {
  return rank >= 0 && rank < args.rows ? args.tokens[args.order[rank]] : -1;
}

__device__ float* carry_of(const EmbeddingBackward<Bf16>& args, int chunk) {
  return args.carries + static_cast<size_t>(chunk) * args.width + own_column();
}

__device__ void add_to_table(const EmbeddingBackward<Bf16>& args, int token, Float8 sum) {
  float* to = args.d_table + static_cast<size_t>(token) * args.width + own_column();
  store(to, sum += load(to));
}

__global__ void __launch_bounds__(kThreads) embedding_chunks_kernel(const EmbeddingBackward<Bf16> args) {
  const int chunk = blockIdx.x, first = chunk * kEmbeddingChunk, column = own_column();
  if (column >= args.width) return;

  int rows[kEmbeddingChunk], tokens[kEmbeddingChunk];
  Packed8 d_output[kEmbeddingChunk];
#pragma unroll
  for (int k = 0; k < kEmbeddingChunk; ++k) {
    rows[k] = args.order[min(first + k, args.rows - 1)];
    tokens[k] = first + k < args.rows ? args.tokens[rows[k]] : -1;
    d_output[k] = load_packed(args.d_output + static_cast<size_t>(rows[k]) * args.width + column);
  }

  const int continued_token = token_at(args, first - 1);
  Float8 sum{};
#pragma unroll
  for (int k = 0; k < kEmbeddingChunk; ++k) {
    if (tokens[k] < 0) continue;
    const DropoutMask mask(args.dropout, rows[k], column);
    const Float8 gradient = unpack(d_output[k]);
    for (int i = 0; i < 8; ++i) sum[i] += gradient[i] * mask[i] * args.scale;
    if (k + 1 < kEmbeddingChunk && tokens[k + 1] == tokens[k]) continue;
    if (tokens[k] == continued_token) {
      store(carry_of(args, chunk), sum);
    } else {
      add_to_table(args, tokens[k], sum);
    }
    sum = {};
  }
}

// The first chunk with a carry for a token adds up all that token's carries.
__global__ void __launch_bounds__(kThreads) embedding_carries_kernel(const EmbeddingBackward<Bf16> args) {
  const int chunk = blockIdx.x, first = chunk * kEmbeddingChunk, token = token_at(args, first);
  const bool has_carry = token >= 0 && token_at(args, first - 1) == token;
  if (!has_carry || token_at(args, first - 1 - kEmbeddingChunk) == token) return;

  // The threads look at the following chunks together, so that the loop below knows its length.
  int end = chunk, found;
  do {
    found = __syncthreads_count(token_at(args, (end + threadIdx.x) * kEmbeddingChunk) == token);
    end += found;
  } while (found == kThreads);
  if (own_column() >= args.width) return;

  Float8 sum{};
#pragma unroll 8
  for (int next = chunk; next < end; ++next) sum += load(carry_of(args, next));
  add_to_table(args, token, sum);
}

}  // namespace

void run(const EmbeddingForward<Bf16>& args, Stream stream) {
  require(args.width % 8 == 0, "embedding");
  constexpr int kBlockRows = 4;
  const dim3 grid(ceil_div(args.rows, kBlockRows), ceil_div(args.width, kStrip));
  launch_kernel("embedding", embedding_forward_kernel, {grid, dim3(kThreads, kBlockRows)}, stream, args);
}

void run(const EmbeddingBackward<Bf16>& args, Stream stream) {
  require(args.width % 8 == 0, "embedding");
  const dim3 grid(ceil_div(args.rows, kEmbeddingChunk), ceil_div(args.width, kStrip));
  launch_kernel("embedding", embedding_chunks_kernel, {grid, kThreads}, stream, args);
  launch_kernel("embedding", embedding_carries_kernel, {grid, kThreads}, stream, args);
}

}  // namespace convoy::kernels
