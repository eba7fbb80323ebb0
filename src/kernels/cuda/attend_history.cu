// A warp takes one head of one hypothesis. Its lanes form teams, in which each lane has eight columns of the head. Each
// team keeps an online softmax over its share of the steps, and the teams are merged at the end.
#include <cfloat>

#include "kernels/attention.h"
#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/vectors.cuh"

namespace convoy::kernels {
namespace {

constexpr int kWarps = 4;

__device__ float from_lane(float value, int distance) { return __shfl_xor_sync(~0U, value, distance); }

__global__ void __launch_bounds__(kWarps* kWarp) attend_history_kernel(const AttendHistory<Bf16> a) {
  const int task = blockIdx.x * kWarps + threadIdx.y, row = task / a.heads;
  if (row >= a.rows) return;
  const int team_size = a.head_size / 8, teams = kWarp / team_size, team = threadIdx.x / team_size;
  const size_t width = a.heads * a.head_size, column = task % a.heads * a.head_size + threadIdx.x % team_size * 8;
  const Bf16* own = a.qkv + row * 3 * width + column;
  const Float8 query = load(own);
  const int position = a.positions[row], cache_row = position * a.rows_per_step + row;
  int32_t* ancestors = a.ancestors + row * a.max_steps;
  if (column == 0 && team == 0) ancestors[position] = cache_row;

  Float8 out{};
  float peak = -FLT_MAX, total = 0;
  for (int first = 0; first <= position; first += teams) {  // all lanes stay in step, for the shuffles
    const int step = first + team;
    const Bf16* key = step < position ? a.cache + ancestors[step] * 2 * width + column : own + width;
    const Float8 k = load(key), v = load(key + width);
    if (step == position) {
      Bf16* kept = a.cache + cache_row * 2 * width + column;
      store(kept, k);
      store(kept + width, v);
    }
    float score = 0;
    for (int i = 0; i < 8; ++i) score += query[i] * k[i];
    for (int distance = 1; distance < team_size; distance *= 2) score += from_lane(score, distance);
    score = step <= position ? score * a.scale : -INFINITY;
    const float next_peak = fmaxf(peak, score), decay = __expf(peak - next_peak), weight = __expf(score - next_peak);
    for (int i = 0; i < 8; ++i) out[i] = out[i] * decay + weight * v[i];
    total = total * decay + weight;
    peak = next_peak;
  }

  float highest = peak;
  for (int distance = team_size; distance < kWarp; distance *= 2) {
    highest = fmaxf(highest, from_lane(highest, distance));
  }
  const float share = __expf(peak - highest);
  total *= share;
  for (int i = 0; i < 8; ++i) out[i] *= share;
  for (int distance = team_size; distance < kWarp; distance *= 2) {
    total += from_lane(total, distance);
    for (int i = 0; i < 8; ++i) out[i] += from_lane(out[i], distance);
  }
  for (int i = 0; i < 8; ++i) out[i] /= total;
  if (team == 0) store(a.out + row * width + column, out);
}

}  // namespace

void run(const AttendHistory<Bf16>& args, Stream stream) {
  require(args.head_size == 32 || args.head_size == 64 || args.head_size == 128, "history attention");
  launch_kernel("history attention", attend_history_kernel,
                {dim3(ceil_div(args.rows * args.heads, kWarps)), dim3(kWarp, kWarps)}, stream, args);
}

}  // namespace convoy::kernels
