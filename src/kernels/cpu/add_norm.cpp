#include "kernels/add_norm.h"

#include <cmath>
#include <vector>

#include "kernels/cpu/simd.h"

namespace convoy::kernels {
namespace {

CONVOY_SIMD void forward_row(const AddNormForward<float>& args, int row) {
  const int width = args.width;
  const float* x = row_of(args.residual, row, width);
  float* normed = row_of(args.normed, row, width);
  if (args.branch != nullptr) {
    const float* branch = row_of(args.branch, row, width);
    float* sum = row_of(args.sum, row, width);
    for (int i = 0; i < width; ++i) sum[i] = branch[i] + args.bias[i];
    drop_row(args.dropout, row, sum, width);
    for (int i = 0; i < width; ++i) sum[i] += x[i];
    x = sum;
  }
  const int real = args.real_width;
  const float per_column = 1 / static_cast<float>(real), mean = sum_of(real, [=](int i) { return x[i]; }) * per_column;
  const float variance = sum_of(real, [=](int i) { return (x[i] - mean) * (x[i] - mean); }) * per_column;
  const float inverse_deviation = 1 / std::sqrt(variance + kNormEpsilon);
  for (int i = 0; i < width; ++i) normed[i] = (x[i] - mean) * inverse_deviation * args.gain[i] + args.shift[i];
  args.statistics[row] = {mean, inverse_deviation};
}

// `sums` has this part's d_gain, d_shift and d_bias, one after another.
CONVOY_SIMD void backward_row(const AddNormBackward<float>& args, int row, float* sums) {
  const int width = args.width;
  const float *x = row_of(args.sum, row, width), *d_normed = row_of(args.d_normed, row, width), *gain = args.gain;
  const RowStatistics statistics = args.statistics[row];
  const auto unit = [=](int i) { return (x[i] - statistics.mean) * statistics.inverse_deviation; };
  const int real = args.real_width;
  const float per_column = 1 / static_cast<float>(real);
  const float offset = sum_of(real, [=](int i) { return d_normed[i] * gain[i]; }) * per_column;
  const float slope = sum_of(real, [=](int i) { return d_normed[i] * gain[i] * unit(i); }) * per_column;

  float* d_residual = row_of(args.d_residual, row, width);
  std::fill(d_residual + real, d_residual + width, 0.0F);
#pragma omp simd
  for (int i = 0; i < real; ++i) {
    sums[i] += d_normed[i] * unit(i);
    sums[width + i] += d_normed[i];
    d_residual[i] = (d_normed[i] * gain[i] - offset - slope * unit(i)) * statistics.inverse_deviation;
  }
  if (args.d_sum != nullptr) {
    const float* d_sum = row_of(args.d_sum, row, width);
    for (int i = 0; i < real; ++i) d_residual[i] += d_sum[i];
  }
  if (args.d_branch == nullptr) return;
  float* d_branch = row_of(args.d_branch, row, width);
  std::copy_n(d_residual, width, d_branch);
  drop_row(args.dropout, row, d_branch, width);
  for (int i = 0; i < width; ++i) sums[2 * width + i] += d_branch[i];
}

}  // namespace

void run(const AddNormForward<float>& args) {
#pragma omp parallel for if (int64_t{args.rows} * args.width > kWorthThreads)
  for (int row = 0; row < args.rows; ++row) forward_row(args, row);
}

void run(const AddNormBackward<float>& args) {
  constexpr int kPartRows = 64;
  const int parts = (args.rows + kPartRows - 1) / kPartRows, width = args.width;
  std::vector<float> sums(size_t{3} * parts * width);
#pragma omp parallel for if (parts > 1)
  for (int part = 0; part < parts; ++part) {
    for (int row = part * kPartRows; row < std::min(args.rows, (part + 1) * kPartRows); ++row) {
      backward_row(args, row, row_of(sums.data(), int64_t{3} * part, width));
    }
  }
  float* const totals[] = {args.d_gain, args.d_shift, args.d_bias};
  for (int line = 0; line < 3 * parts; ++line) {
    for (int i = 0; totals[line % 3] != nullptr && i < width; ++i) {
      totals[line % 3][i] += row_of(sums.data(), line, width)[i];
    }
  }
}

}  // namespace convoy::kernels
