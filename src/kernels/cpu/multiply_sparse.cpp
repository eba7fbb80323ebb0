// Each value of `a` that is not zero adds a multiple of a row of `b` to a row of the result.
#include <omp.h>

#include <vector>

#include "kernels/ceil_div.h"
#include "kernels/cpu/panel.h"

namespace convoy::kernels {
namespace {

// `a` is taken in strips as wide as a mask, and `b` and the result in strips of eight registers.
using Factors = PanelRow<8, 8>;
constexpr int kDepth = Factors::kColumns, kRowRegisters = 8;
// The sums of this many rows stay in a core's second cache.
constexpr int kMostRows = 768;

// Copies a strip, and sets a bit in its row's mask for each value that is not zero.
CONVOY_SIMD void copy_and_mark(Operand strip, int rows, int columns, Factors* to, uint64_t* masks) {
  copy_to_panel(strip, rows, columns, to);
  for (int row = 0; row < rows; ++row) {
    uint32_t halves[2] = {};
    for (int half = 0; half < 2; ++half) {
      for (int i = 0; i < 32; ++i) halves[half] |= static_cast<uint32_t>(to[row].values[32 * half + i] != 0) << i;
    }
    masks[row] = (uint64_t{halves[1]} << 32 | halves[0]) & (~uint64_t{0} >> (kDepth - columns));
  }
}

// sums[rows] += a[rows] b
template <class Row>
CONVOY_SIMD void add_products(const Factors* a, const uint64_t* masks, int rows, const Row* b, Row* sums) {
  for (int row = 0; row < rows; ++row) {
    typename Row::Register sum[kRowRegisters];
    for (int j = 0; j < kRowRegisters; ++j) sum[j] = sums[row].registers[j];
    for (uint64_t mask = masks[row]; mask != 0; mask &= mask - 1) {
      const size_t i = std::countr_zero(mask);
      for (int j = 0; j < kRowRegisters; ++j) sum[j] += a[row].values[i] * b[i].registers[j];
    }
    for (int j = 0; j < kRowRegisters; ++j) sums[row].registers[j] = sum[j];
  }
}

template <class Row>
CONVOY_SIMD void copy_strip(Operand strip, int rows, int columns, Row* to) {
  copy_to_panel(strip, rows, columns, to);
}

template <class Row>
CONVOY_SIMD void store(const Row* sums, int rows, int columns, View<float> c, bool adds) {
  if (!c.transposed) return store_rows(sums, rows, columns, c, adds);
  for (int first = 0; first < rows; first += kDepth) {
    Factors flipped[Row::kColumns];
    const int count = std::min(kDepth, rows - first);
    copy_strip({sums[first].values, Row::kColumns, true}, columns, count, flipped);
    store_rows(flipped, columns, count, c.from(first, 0).flipped(), adds);
  }
}

template <int kLanes>
void multiply_in_strips(Operand a, Operand b, View<float> c, int m, int n, int k, bool adds) {
  using Row = PanelRow<kLanes, kRowRegisters>;
  const auto place_of = [m](int row, int column) { return int64_t{column} / kDepth * m + row; };
  const auto values = std::make_unique_for_overwrite<Factors[]>(place_of(0, k + kDepth - 1));
  const auto masks = std::make_unique_for_overwrite<uint64_t[]>(place_of(0, k + kDepth - 1));
  const int chunks = std::max(ceil_div(m, kMostRows), ceil_div(omp_get_max_threads(), ceil_div(n, Row::kColumns)));
  const int chunk_rows = ceil_div(m, chunks);
#pragma omp parallel
  {
#pragma omp for collapse(2)
    for (int row = 0; row < m; row += kDepth) {
      for (int i = 0; i < k; i += kDepth) {
        const int64_t at = place_of(row, i);
        copy_and_mark(a.from(row, i), std::min(kDepth, m - row), std::min(kDepth, k - i), &values[at], &masks[at]);
      }
    }

    std::vector<Row> panel(kDepth), sums;
#pragma omp for collapse(2) schedule(dynamic)
    for (int row = 0; row < m; row += chunk_rows) {
      for (int column = 0; column < n; column += Row::kColumns) {
        const int rows = std::min(chunk_rows, m - row), columns = std::min(Row::kColumns, n - column);
        sums.assign(rows, {});
        for (int i = 0; i < k; i += kDepth) {
          copy_strip(b.from(i, column), std::min(kDepth, k - i), columns, panel.data());
          add_products(&values[place_of(row, i)], &masks[place_of(row, i)], rows, panel.data(), sums.data());
        }
        store(sums.data(), rows, columns, c.from(row, column), adds);
      }
    }
  }
}

}  // namespace

bool is_sparse(Operand matrix, int rows, int columns, int uses) {
  constexpr int kSamples = 128;
  int zeros = 0;
  for (int64_t i = 0; i < kSamples; ++i) {
    zeros += *matrix.from(i * rows / kSamples, i * 101 % columns).data == 0 ? 1 : 0;
  }
  // Where skipping began to pay on AMD's Zen 3 and Zen 5. Wide registers need more uses to repay the marking.
  return zeros >= kSamples * (has_wide_registers() && uses < 256 ? 0.55 : 0.35);
}

void multiply_sparse(Operand a, Operand b, View<float> c, int m, int n, int k, bool adds) {
  (has_wide_registers() ? multiply_in_strips<16> : multiply_in_strips<8>)(a, b, c, m, n, k, adds);
}

}  // namespace convoy::kernels
