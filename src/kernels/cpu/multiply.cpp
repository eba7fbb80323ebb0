#include "kernels/cpu/multiply.h"

#include <dnnl.h>

#include "kernels/cpu/panel.h"

namespace convoy::kernels {
namespace {

constexpr int kBand = 16;  // rows; transposing them together uses whole cache lines

CONVOY_SIMD void copy_band(Operand from, int rows, int columns, View<float> to) {
  using Row = PanelRow<8, 8>;
  Row panel[kBand];
  for (int first = 0; first < columns; first += Row::kColumns) {
    const int count = std::min(Row::kColumns, columns - first);
    copy_to_panel(from.from(0, first), rows, count, panel);
    store_rows(panel, rows, count, to.from(0, first), /*adds=*/false);
  }
}

}  // namespace

void multiply(Operand a, Operand b, float* c, int64_t c_stride, int m, int n, int k, float scale, float keep) {
  if (keep == 0 && std::max({m, n, k}) <= kSmallSide) return multiply_small(a, b, c, c_stride, m, n, k, scale);
  if (keep == 0 && scale == 1 && has_few_rows(a, b, m, n, k)) return multiply_few_rows(a, b, {c, c_stride}, m, n, k);
  dnnl_sgemm(a.transposed ? 'T' : 'N', b.transposed ? 'T' : 'N', m, n, k, scale, a.data, a.stride, b.data, b.stride,
             keep, c, c_stride);
}

Staggered::Staggered(Operand matrix, int rows, int columns)
    : stride_(crowds_the_cache(columns) ? columns + 16 : columns),
      values_(std::make_unique_for_overwrite<float[]>(rows * stride_)) {
#pragma omp parallel for if (int64_t{rows} * columns > kWorthThreads)
  for (int first = 0; first < rows; first += kBand) {
    copy_band(matrix.from(first, 0), std::min(kBand, rows - first), columns, {&values_[first * stride_], stride_});
  }
}

}  // namespace convoy::kernels
