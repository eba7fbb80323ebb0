// A thread owns the same eight columns at any width, and wider rows take more warps: one kernel
// serves all widths, and the backward pass keeps its column sums in 24 registers.
// Threads outside the matrix carry zeros through the reductions, whose barriers need them.
#include <algorithm>

#include "kernels/add_norm.h"
#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/reduce.cuh"

namespace convoy::kernels {
namespace {

constexpr int kMaxThreads = kMaxNormWidth / 8, kForwardThreads = 128;

// Only a row's last eight columns can hold padding, so other threads skip the test of each.
__device__ Float8 without_padding(Float8 x, int column, int real_width) {
  if (column + 8 <= real_width) return x;
  for (int i = 0; i < 8; ++i) x[i] = column + i < real_width ? x[i] : 0.0f;
  return x;
}

__global__ void __launch_bounds__(kMaxThreads) add_norm_forward_kernel(const AddNormForward<Bf16> args) {
  const int row = blockIdx.x * blockDim.y + threadIdx.y, column = 8 * threadIdx.x;
  const bool inside = row < args.rows && column < args.width;
  const size_t at = static_cast<size_t>(row) * args.width + column;

  Packed8 sum = inside ? load_packed(args.residual + at) : Packed8{};
  if (inside && args.branch) {
    const Packed8 packed_branch = load_packed(args.branch + at);
    const DropoutMask mask(args.dropout, row, column);
    const Float8 branch = unpack(packed_branch), bias = load(args.bias + column);
    Float8 exact = unpack(sum);
    for (int i = 0; i < 8; ++i) exact[i] += (branch[i] + bias[i]) * mask[i];
    store(args.sum + at, exact);
    sum = pack(exact);  // normalise the rounded sum, which is what the backward pass will see
  }

  Float8 x = unpack(sum);
  float total = 0, squares = 0;
  for (int i = 0; i < 8; ++i) total += x[i];
  const float per_column = 1.0f / args.real_width, mean = row_sum(total) * per_column;
  for (int i = 0; i < 8; ++i) x[i] -= mean;  // centring first keeps the variance accurate when the mean is large
  x = without_padding(x, column, args.real_width);
  for (int i = 0; i < 8; ++i) squares += x[i] * x[i];
  const float inverse_deviation = rsqrtf(row_sum(inside ? squares : 0.0f) * per_column + kNormEpsilon);
  if (!inside) return;

  const Float8 gain = load(args.gain + column), shift = load(args.shift + column);
  for (int i = 0; i < 8; ++i) x[i] = x[i] * inverse_deviation * gain[i] + shift[i];
  store(args.normed + at, x);
  if (column == 0) args.statistics[row] = {mean, inverse_deviation};
}

// One block for each part of the partial sums; it walks over the rows.
__global__ void __launch_bounds__(kMaxThreads, 2) add_norm_backward_kernel(const AddNormBackward<Bf16> args) {
  const int column = 8 * threadIdx.x;
  const float per_column = 1.0f / args.real_width;
  Float8 d_bias{}, d_gain{}, d_shift{};
  for (int first = blockIdx.x * blockDim.y; first < args.rows; first += gridDim.x * blockDim.y) {
    const int row = first + threadIdx.y;
    const bool inside = row < args.rows && column < args.width;
    const size_t at = static_cast<size_t>(row) * args.width + column;
    const Packed8 d_normed = inside ? load_packed(args.d_normed + at) : Packed8{};
    const Packed8 sum = inside ? load_packed(args.sum + at) : Packed8{};
    const Packed8 d_sum = inside && args.d_sum ? load_packed(args.d_sum + at) : Packed8{};
    const auto [mean, inverse_deviation] = inside ? args.statistics[row] : RowStatistics{};
    const DropoutMask mask(args.dropout, inside ? row : 0, column);  // worked out while the loads travel
    const Float8 gain = load(args.gain + (inside ? column : 0));

    Float8 unit = unpack(sum);  // to be the row at mean 0 and variance 1
    Float8 d_unit = without_padding(unpack(d_normed), column, args.real_width);
    float totals[2] = {};
    for (int i = 0; i < 8; ++i) {
      unit[i] = (unit[i] - mean) * inverse_deviation;
      d_shift[i] += d_unit[i];
      d_gain[i] += d_unit[i] * unit[i];
      d_unit[i] *= gain[i];
      totals[0] += d_unit[i];
      totals[1] += d_unit[i] * unit[i];
    }
    sum_along_row(totals);
    if (!inside) continue;

    const float offset = totals[0] * per_column, slope = totals[1] * per_column;
    Float8 gradient = unpack(d_sum);
    for (int i = 0; i < 8; ++i) gradient[i] += (d_unit[i] - offset - slope * unit[i]) * inverse_deviation;
    gradient = without_padding(gradient, column, args.real_width);
    store(args.d_residual + at, gradient);
    if (args.d_branch) {
      for (int i = 0; i < 8; ++i) gradient[i] *= mask[i];
      store(args.d_branch + at, gradient);
      d_bias += gradient;
    }
  }

  const auto partials = [&](size_t vector) { return args.partials + (vector * gridDim.x + blockIdx.x) * args.width; };
  store_column_sums<kMaxThreads>(partials(0), args.width, d_gain);
  store_column_sums<kMaxThreads>(partials(1), args.width, d_shift);
  if (args.d_branch) store_column_sums<kMaxThreads>(partials(2), args.width, d_bias);
}

bool supported(int width) { return width > 0 && width % 8 == 0 && width <= kMaxNormWidth; }

// Whole warps along a row, and as many rows as `threads` allows.
dim3 block_for(int width, int threads) {
  const int along_row = ceil_div(width, 8 * kWarp) * kWarp;
  return dim3(along_row, std::max(1, threads / along_row));
}

}  // namespace

void run(const AddNormForward<Bf16>& args, Stream stream) {
  require(supported(args.width), "add-norm");
  const dim3 block = block_for(args.width, kForwardThreads);
  launch_kernel("add-norm", add_norm_forward_kernel, {dim3(ceil_div(args.rows, block.y)), block}, stream, args);
}

void run(const AddNormBackward<Bf16>& args, Stream stream) {
  require(supported(args.width), "add-norm");
  launch_kernel("add-norm", add_norm_backward_kernel, {dim3(args.parts), block_for(args.width, kMaxThreads)}, stream,
                args);
}

}  // namespace convoy::kernels
