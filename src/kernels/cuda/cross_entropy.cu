// One block a row. The row waits in shared memory between the softmax pass and the gradient pass,
// so device memory sees one read and one write. What does not fit is read again, straight away,
// while L2 is likeliest to hold it.
#include <cuda_pipeline.h>

#include <algorithm>

#include "kernels/cross_entropy.h"
#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/softmax.cuh"

namespace convoy::kernels {
namespace {

constexpr int kMaxThreads = 1024;

// The whole groups of eight of one row, the first `cached` of them copied to shared memory.
// A thread visits only the groups it copied itself, so the copy needs no barrier.
class CachedRow {
 public:
  __device__ CachedRow(const Bf16* row, int groups, Packed8* cache, int cached)
      : row_(row), cache_(cache), groups_(groups), cached_(cached) {
    for (int group = threadIdx.x; group < cached; group += blockDim.x) {
      __pipeline_memcpy_async(cache + group, row + 8 * group, sizeof(Packed8));
    }
    __pipeline_commit();
  }

  // Calls visit(first column, logits); the uncached groups go first, several loads at a time.
  template <typename Visit>
  __device__ void for_each(Visit visit) const {
    constexpr int kInFlight = 4;
    for (int first = cached_ + threadIdx.x; first < groups_; first += kInFlight * blockDim.x) {
      Packed8 loaded[kInFlight];
#pragma unroll
      for (int i = 0; i < kInFlight; ++i) {
        const int group = first + i * blockDim.x;
        if (group < groups_) loaded[i] = load_packed(row_ + 8 * group);
      }
#pragma unroll
      for (int i = 0; i < kInFlight; ++i) {
        const int group = first + i * blockDim.x;
        if (group < groups_) visit(8 * group, unpack(loaded[i]));
      }
    }
    __pipeline_wait_prior(0);
    for (int group = threadIdx.x; group < cached_; group += blockDim.x) visit(8 * group, unpack(cache_[group]));
  }

 private:
  const Bf16* row_;
  const Packed8* cache_;
  int groups_, cached_;
};

__device__ void store_results(const CrossEntropy<Bf16>& args, float nll, bool hit) {
  if (threadIdx.x != 0) return;
  args.nll[blockIdx.x] = nll;
  args.hits[blockIdx.x] = hit;
}

__global__ void __launch_bounds__(kMaxThreads) cross_entropy_kernel(const CrossEntropy<Bf16> args, int cached_groups) {
  extern __shared__ Packed8 cache[];
  Bf16* logits = args.logits + size_t{blockIdx.x} * args.stride;
  const int target = args.targets[blockIdx.x];
  if (target < 0) {
    for (int column = 8 * threadIdx.x; column < args.stride; column += 8 * blockDim.x) store(logits + column, {});
    store_results(args, 0, false);
    return;
  }

  const CachedRow row(logits, args.vocabulary / 8, cache, cached_groups);
  const float target_logit = logits[target], weight = 1.0f / *args.token_count;
  // The last vocabulary % 8 columns go one to a thread, which keeps masking out of the main loops.
  const int tail_column = args.vocabulary / 8 * 8 + threadIdx.x;
  const bool has_tail = tail_column < args.vocabulary;
  const float tail_logit = has_tail ? static_cast<float>(logits[tail_column]) : 0.0f;

  RunningSoftmax own;
  row.for_each([&](int, const Float8& x) { own.add(x.value); });
  if (has_tail) own.add({tail_logit});
  const RunningSoftmax softmax = own.reduce_row();
  const float max = softmax.max, exp_sum = softmax.exp_sum;

  const float softmax_weight = weight / exp_sum;
  const float uniform_share = weight * args.smoothing / args.vocabulary, target_share = weight * (1 - args.smoothing);
  const auto gradient = [&](float logit) { return fast_exp(logit - max) * softmax_weight - uniform_share; };
  bool missed = target_logit != max;  // ties are common in bf16: an earlier equal logit wins too
  row.for_each([&](int column, const Float8& x) {
    Float8 result;
    for (int i = 0; i < 8; ++i) result[i] = gradient(x[i]);
    if (column == target / 8 * 8) {
      for (int i = 0; i < 8; ++i) result[i] -= column + i == target ? target_share : 0.0f;
    }
    if (!missed && column < target) {
      for (int i = 0; i < 8; ++i) missed |= x[i] == max && column + i < target;
    }
    store(logits + column, result);
  });
  if (has_tail) {
    logits[tail_column] = gradient(tail_logit) - (tail_column == target ? target_share : 0.0f);
    missed |= tail_logit == max && tail_column < target;
  }
  for (int column = args.vocabulary + threadIdx.x; column < args.stride; column += blockDim.x) logits[column] = 0.0f;

  const float nll = logf(exp_sum) + (max - target_logit);
  store_results(args, nll, !__syncthreads_or(missed));
}

}  // namespace

void run(const CrossEntropy<Bf16>& args, Stream stream) {
  require(args.vocabulary > 0 && args.stride >= args.vocabulary && args.stride % 8 == 0, "cross-entropy");
  const int cache_limit =
      device_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin) - 1024;  // the reductions need a little
  const int groups = args.vocabulary / 8, cached_groups = std::min<int>(groups, cache_limit / sizeof(Packed8));
  // About 16 groups a thread: few enough threads that several rows share a multiprocessor.
  const int threads = std::clamp(ceil_div(groups, 16 * kWarp) * kWarp, 2 * kWarp, kMaxThreads);
  launch_kernel("cross-entropy", cross_entropy_kernel,
                {dim3(args.rows), dim3(threads), cached_groups * sizeof(Packed8)}, stream, args, cached_groups);
}

}  // namespace convoy::kernels
