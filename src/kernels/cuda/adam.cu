// Three launches: partial sums of squares, one block that decides on the step, and the step.
// Threads take four values here, not eight: nearly all the traffic is fp32, and four make 16 bytes.
#include <algorithm>

#include "kernels/adam.h"
#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/reduce.cuh"

namespace convoy::kernels {
namespace {

constexpr int kThreads = 256;

__device__ float4& four_at(float* values, int64_t at) { return *reinterpret_cast<float4*>(values + at); }
__device__ int64_t own_index() { return 4 * (int64_t{blockIdx.x} * kThreads + threadIdx.x); }

__global__ void __launch_bounds__(kThreads) adam_squares_kernel(const Adam<Bf16> args) {
  float squares = 0;
#pragma unroll 4
  for (int64_t at = own_index(); at < args.count; at += 4 * kThreads * gridDim.x) {
    const float4 g = four_at(args.gradient, at);
    squares += g.x * g.x + g.y * g.y + g.z * g.z + g.w * g.w;
  }
  squares = row_sum(squares);
  if (threadIdx.x == 0) args.scratch[blockIdx.x] = squares;
}

// Leaves the step's factors where the partial sums were.
__global__ void __launch_bounds__(kAdamNormParts) adam_decide_kernel(const Adam<Bf16> args, unsigned part_count) {
  const float norm = sqrtf(row_sum(threadIdx.x < part_count ? args.scratch[threadIdx.x] : 0));
  if (threadIdx.x == 0) {
    *args.gradient_norm = norm;
    *reinterpret_cast<AdamFactors*>(args.scratch) = begin_step(args.rule, *args.state, norm, *args.learning_rate);
  }
}

__global__ void __launch_bounds__(kThreads) adam_step_kernel(const Adam<Bf16> args) {
  const int64_t at = own_index();
  if (at >= args.count) return;
  const float4 gradient = four_at(args.gradient, at);
  float4 weight = four_at(args.master, at);
  float4 first = four_at(args.first_moment, at), second = four_at(args.second_moment, at);
  const float4 mean = args.average ? four_at(args.average, at) : float4{};
  AdamFactors factors = *reinterpret_cast<const AdamFactors*>(args.scratch);
  if (at < args.first_decayed) factors.decay = 0;

  step_weight(args.rule, factors, gradient.x, weight.x, first.x, second.x);
  step_weight(args.rule, factors, gradient.y, weight.y, first.y, second.y);
  step_weight(args.rule, factors, gradient.z, weight.z, first.z, second.z);
  step_weight(args.rule, factors, gradient.w, weight.w, first.w, second.w);
  four_at(args.gradient, at) = {};
  if (args.state->streak > 0) return;  // tested last, so that the loads above do not wait for it

  four_at(args.master, at) = weight;
  four_at(args.first_moment, at) = first;
  four_at(args.second_moment, at) = second;
  const Packed8 rounded = pack({{weight.x, weight.y, weight.z, weight.w}});
  *reinterpret_cast<uint2*>(args.working + at) = {rounded.x, rounded.y};
  if (!args.average) return;
  const auto towards = [&](float old, float value) { return old + factors.average_rate * (value - old); };
  four_at(args.average, at) = {towards(mean.x, weight.x), towards(mean.y, weight.y), towards(mean.z, weight.z),
                               towards(mean.w, weight.w)};
}

}  // namespace

void run(const Adam<Bf16>& args, Stream stream) {
  require(args.count % 8 == 0 && args.first_decayed % 8 == 0, "Adam");
  const unsigned block_count = (args.count / 4 + kThreads - 1) / kThreads;
  const unsigned part_count = std::min<unsigned>(kAdamNormParts, (block_count + 3) / 4);
  launch_kernel("Adam", adam_squares_kernel, {part_count, kThreads}, stream, args);
  launch_kernel("Adam", adam_decide_kernel, {1, kAdamNormParts}, stream, args, part_count);
  launch_kernel("Adam", adam_step_kernel, {block_count, kThreads}, stream, args);
}

}  // namespace convoy::kernels
