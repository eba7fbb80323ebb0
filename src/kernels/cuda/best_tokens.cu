// One block a row. In one pass over the logits, each thread sums its share of the softmax and finds the best of its own
// columns. Then one warp takes the best of those `count` times, and each time searches only the winner's columns again.
#include "kernels/best_tokens.h"
#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/softmax.cuh"

namespace convoy::kernels {
namespace {

constexpr int kThreads = 256;

struct Candidate {
  float logit = -INFINITY;
  int token = -1;

  __device__ bool beats(Candidate other) const {
    return logit > other.logit || (logit == other.logit && token < other.token);
  }
};

__device__ Candidate find_warp_best(Candidate best) {
  for (int distance = kWarp / 2; distance > 0; distance /= 2) {
    const Candidate other{__shfl_xor_sync(~0U, best.logit, distance), __shfl_xor_sync(~0U, best.token, distance)};
    if (other.beats(best)) best = other;
  }
  return best;
}

// Eight columns of this block's row. Those past the vocabulary count as minus infinity.
struct Group {
  int first_token;
  Packed8 packed;
  uint64_t kinds;

  Group() = default;
  __device__ Group(const BestTokens<Bf16>& args, int first) : first_token(first), packed{}, kinds(0) {
    if (first >= args.vocabulary) return;
    packed = load_packed(args.logits + size_t{blockIdx.x} * args.stride + first);
    kinds = *reinterpret_cast<const uint64_t*>(args.kinds + first);
  }

  __device__ Float8 get_logits(int vocabulary) const {
    Float8 logits = unpack(packed);
    if (first_token + 8 <= vocabulary) return logits;
    for (int i = 0; i < 8; ++i) logits[i] = first_token + i < vocabulary ? logits[i] : -INFINITY;
    return logits;
  }

  __device__ bool allows(int i, uint64_t bans) const { return (kinds & bans << 8 * i) == 0; }
};

// The best allowed candidate after `winner` among the columns of the thread that found it. A whole warp calls it.
__device__ Candidate find_runner_up(const BestTokens<Bf16>& args, Candidate winner, uint8_t bans) {
  Candidate best;
  const int first_group = winner.token / 8 % kThreads + threadIdx.x * kThreads;
  for (int first = 8 * first_group; first < args.vocabulary; first += 8 * kThreads * kWarp) {
    const Group group(args, first);
    const Float8 logits = group.get_logits(args.vocabulary);
    for (int i = 0; i < 8; ++i) {
      const Candidate next{logits[i], first + i};
      if (next.logit > best.logit && winner.beats(next) && group.allows(i, bans)) best = next;
    }
  }
  return find_warp_best(best);
}

__global__ void __launch_bounds__(kThreads) best_tokens_kernel(const BestTokens<Bf16> args) {
  constexpr int kInFlight = 4;
  const uint8_t bans = args.bans[blockIdx.x];
  RunningSoftmax softmax;
  Candidate local_best;
  for (int first = 8 * threadIdx.x; first < args.vocabulary; first += 8 * kThreads * kInFlight) {
    Group groups[kInFlight];
#pragma unroll
    for (int k = 0; k < kInFlight; ++k) groups[k] = Group(args, first + 8 * kThreads * k);
#pragma unroll
    for (const Group& group : groups) {
      const Float8 logits = group.get_logits(args.vocabulary);
      softmax.add(logits.value);
      for (int i = 0; i < 8; ++i) {
        if (logits[i] > local_best.logit && group.allows(i, bans)) local_best = {logits[i], group.first_token + i};
      }
    }
  }

  __shared__ float best_logits[kThreads];
  __shared__ int best_tokens[kThreads];
  best_logits[threadIdx.x] = local_best.logit;
  best_tokens[threadIdx.x] = local_best.token;
  softmax = softmax.reduce_row();  // whose barriers also publish the two arrays
  if (threadIdx.x >= kWarp) return;

  const float log_sum = args.normalised ? 0 : softmax.max + logf(softmax.exp_sum);
  for (int rank = 0; rank < args.count; ++rank) {
    Candidate winner;
    for (int thread = threadIdx.x; thread < kThreads; thread += kWarp) {
      const Candidate next{best_logits[thread], best_tokens[thread]};
      if (next.beats(winner)) winner = next;
    }
    winner = find_warp_best(winner);
    if (threadIdx.x == 0) {
      args.tokens[size_t{blockIdx.x} * args.count + rank] = max(winner.token, 0);
      args.log_probabilities[size_t{blockIdx.x} * args.count + rank] = winner.logit - log_sum;
    }
    if (winner.token < 0 || rank + 1 == args.count) continue;
    const Candidate runner_up = find_runner_up(args, winner, bans);
    const int thread = winner.token / 8 % kThreads;
    if (thread % kWarp == threadIdx.x) best_logits[thread] = runner_up.logit, best_tokens[thread] = runner_up.token;
  }
}

}  // namespace

void run(const BestTokens<Bf16>& args, Stream stream) {
  require(args.stride % 8 == 0, "best tokens");
  launch_kernel("best tokens", best_tokens_kernel, {dim3(args.rows), kThreads}, stream, args);
}

}  // namespace convoy::kernels
