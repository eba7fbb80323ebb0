// Each result is the dot product of two stored rows, so `b` is read from memory once, in order, and never copied.
#include "kernels/cpu/panel.h"

namespace convoy::kernels {
namespace {

// The sums of a tile stay in twelve registers or fewer.
constexpr int kTileRows = 6, kTileColumns = 2, kLanes = 8;
constexpr int kColumnsAhead = 4;

template <int kRows>
CONVOY_INLINE void multiply_tile(Operand a, Operand b, View<float> c, int k) {
  PanelRow<kLanes, 1>::Register sums[kRows][kTileColumns] = {}, x, y[kTileColumns];
  for (int i = 0; i < k; i += kLanes) {
    for (int column = 0; column < kTileColumns; ++column) {
      __builtin_prefetch(row_of(b.data, column + kColumnsAhead, b.stride) + i);
      std::memcpy(&y[column], row_of(b.data, column, b.stride) + i, sizeof x);
    }
    for (int row = 0; row < kRows; ++row) {
      std::memcpy(&x, row_of(a.data, row, a.stride) + i, sizeof x);
      for (int column = 0; column < kTileColumns; ++column) sums[row][column] += x * y[column];
    }
  }
  for (int row = 0; row < kRows; ++row) {
    for (int column = 0; column < kTileColumns; ++column) {
      const auto sum = sums[row][column];
      row_of(c.data, row, c.stride)[column] =
          sum[0] + sum[4] + (sum[1] + sum[5]) + (sum[2] + sum[6] + (sum[3] + sum[7]));
    }
  }
}

// In tiles that are as tall as the rows allow.
template <int kRows = kTileRows>
CONVOY_INLINE void multiply_rows(Operand a, Operand b, View<float> c, int m, int k) {
  for (; m >= kRows; m -= kRows, a = a.from(kRows, 0), c = c.from(kRows, 0)) multiply_tile<kRows>(a, b, c, k);
  if constexpr (kRows > 1) multiply_rows<kRows - 1>(a, b, c, m, k);
}

CONVOY_SIMD void multiply_columns(Operand a, Operand b, View<float> c, int m, int k) { multiply_rows(a, b, c, m, k); }

}  // namespace

bool has_few_rows(Operand a, Operand b, int m, int n, int k) {
  return m > 1 && m <= 2 * kTileRows && k >= 256 && k % kLanes == 0 && n % kTileColumns == 0 && !a.transposed &&
         b.transposed;
}

void multiply_few_rows(Operand a, Operand b, View<float> c, int m, int n, int k) {
#pragma omp parallel for if (int64_t{n} * k > kWorthThreads)
  for (int column = 0; column < n; column += kTileColumns) {
    multiply_columns(a, b.from(0, column), c.from(0, column), m, k);
  }
}

}  // namespace convoy::kernels
