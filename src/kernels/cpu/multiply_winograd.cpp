// Winograd's inner product (1968) trades a multiplication for two additions:
//   a0 b0 + a1 b1 = (a0 + b1) (a1 + b0) - a0 a1 - b0 b1
// The last two terms, the surplus, are summed once for a whole row or column. Taking half of the terms this way keeps a
// core's adders as busy as its multipliers. Rows of `a` and columns of `b` are first scaled to the same size, so that
// neither drowns the other in the sums (Brent 1970).
#include <omp.h>

#include <array>
#include <cmath>

#include "kernels/ceil_div.h"
#include "kernels/cpu/panel.h"

namespace convoy::kernels {
namespace {

// A panel of `b` stays in a core's first cache, a block of `a` in its second, and a block of `b` in the third.
constexpr int kDepth = 256, kBlockRows = 128, kBlockColumns = 1024;
// A tile of the result stays in eight registers, and takes four terms at a step.
constexpr int kTileRows = 4, kRowRegisters = 2, kStep = 4;

using Wide = PanelRow<8, kRowRegisters>;
constexpr int kColumns = Wide::kColumns;

template <class Line>
struct Scaled {
  Line scale, surplus, terms[kDepth];
};
using Panel = Scaled<Wide>;                          // columns of `b`
using Strip = Scaled<std::array<float, kTileRows>>;  // rows of `a`

// Brings each column's largest value to 1. A column of zeros gets a scale of zero, so its results are exact.
CONVOY_INLINE void normalise(Panel& panel, int k) {
  for (; k % kStep != 0; ++k) panel.terms[k] = {};
  Wide largest{}, inverse, surplus{};
  for (int i = 0; i < k; ++i) {
#pragma omp simd
    for (int j = 0; j < kColumns; ++j) {
      const float size = std::abs(panel.terms[i].values[j]);
      largest.values[j] = largest.values[j] > size ? largest.values[j] : size;
    }
  }
  for (int j = 0; j < kColumns; ++j) inverse.values[j] = 1 / std::max(largest.values[j], FLT_MIN);
  for (Wide* step = panel.terms; step < panel.terms + k; step += kStep) {
    for (int j = 0; j < kRowRegisters; ++j) {
      for (int i = 0; i < kStep; ++i) step[i].registers[j] *= inverse.registers[j];
      surplus.registers[j] += step[0].registers[j] * step[1].registers[j];
    }
  }
  panel.scale = largest;
  panel.surplus = surplus;
}

CONVOY_SIMD void make_panels(Operand b, int k, int n, Panel* to) {
  const int band = b.transposed ? k : 8;  // so that memory is read nearly in order
  for (int i = 0; i < k; i += band) {
    for (int column = 0; column < n; column += kColumns) {
      Panel& panel = to[column / kColumns];
      copy_to_panel(b.from(i, column), std::min(band, k - i), std::min(kColumns, n - column), panel.terms + i);
      if (i + band >= k) normalise(panel, k);
    }
  }
}

// Cuts each panel of the transposed `a` into four.
CONVOY_SIMD void make_strips(const Panel* panels, int m, int k, Strip* to) {
  for (int row = 0; row < m; row += kTileRows, ++to) {
    const Panel& panel = panels[row / kColumns];
    const auto cut = [&](const Wide& line, auto& part) {
      std::memcpy(&part, &line.values[row % kColumns], sizeof part);
    };
    cut(panel.scale, to->scale);
    cut(panel.surplus, to->surplus);
    for (int i = 0; i < ceil_div(k, kStep) * kStep; ++i) cut(panel.terms[i], to->terms[i]);
  }
}

template <class Work>
CONVOY_INLINE void across_tile(Work work) {
  for (int row = 0; row < kTileRows; ++row) {
    for (int j = 0; j < kRowRegisters; ++j) work(row, j);
  }
}

CONVOY_INLINE std::array<Wide, kTileRows> tile_of(const Strip& a, const Panel& b, int k) {
  Wide::Register sums[kTileRows][kRowRegisters];
  across_tile([&](int row, int j) { sums[row][j] = -a.surplus[row] - b.surplus.registers[j]; });
  const auto* x = a.terms;
  for (const Wide* y = b.terms; y < b.terms + k; x += kStep, y += kStep) {
    across_tile(
        [&](int row, int j) { sums[row][j] += (x[0][row] + y[1].registers[j]) * (x[1][row] + y[0].registers[j]); });
    across_tile([&](int row, int j) { sums[row][j] += x[2][row] * y[2].registers[j]; });
    across_tile([&](int row, int j) { sums[row][j] += x[3][row] * y[3].registers[j]; });
  }
  across_tile([&](int row, int j) { sums[row][j] *= a.scale[row] * b.scale.registers[j]; });
  std::array<Wide, kTileRows> tile;
  across_tile([&](int row, int j) { tile[row].registers[j] = sums[row][j]; });
  return tile;
}

CONVOY_SIMD void multiply_blocks(const Strip* a, const Panel* b, View<float> c, int m, int n, int k, bool adds) {
  for (int column = 0; column < n; column += kColumns, ++b) {
    const int columns = std::min(kColumns, n - column);
    const Panel* next = column + kColumns < n ? b + 1 : b;
    for (int first = 0; first < m; first += kTileRows) {
      const int rows = std::min(kTileRows, m - first);
      const View<float> to{row_of(c.data, first, c.stride) + column, c.stride};
      for (int row = 0; row < rows; ++row) __builtin_prefetch(row_of(to.data, row, to.stride) + columns - 1);
      for (int i = 0; i < kTileRows * kDepth / kBlockRows; ++i) {
        __builtin_prefetch(&next->terms[first * kDepth / kBlockRows + i], 0, 2);
      }
      const auto tile = tile_of(a[first / kTileRows], *b, k);
      if (rows == kTileRows && columns == kColumns) {
        store_rows(tile.data(), kTileRows, kColumns, to, adds);  // unrolled
      } else {
        store_rows(tile.data(), rows, columns, to, adds);
      }
    }
  }
}

void multiply_alone(Operand a, Operand b, View<float> c, int m, int n, int k, bool adds) {
  const auto b_panels = std::make_unique_for_overwrite<Panel[]>(kBlockColumns / kColumns);
  const auto a_panels = std::make_unique_for_overwrite<Panel[]>(kBlockRows / kColumns);
  const auto a_strips = std::make_unique_for_overwrite<Strip[]>(kBlockRows / kTileRows);
  for (int column = 0; column < n; column += kBlockColumns) {
    for (int i = 0; i < k; i += kDepth) {
      const int columns = std::min(kBlockColumns, n - column), depth = std::min(kDepth, k - i);
      make_panels(b.from(i, column), depth, columns, b_panels.get());
      for (int row = 0; row < m; row += kBlockRows) {
        const int rows = std::min(kBlockRows, m - row);
        make_panels(a.from(row, i).flipped(), depth, rows, a_panels.get());
        make_strips(a_panels.get(), rows, depth, a_strips.get());
        multiply_blocks(a_strips.get(), b_panels.get(), c.from(row, column), rows, columns, depth, adds || i > 0);
      }
    }
  }
}

// A thread's part of the result. The squarer it is, the less is copied.
struct Share {
  int rows, columns;
};

Share share_of(int m, int n) {
  const int threads = omp_get_max_threads();
  Share best{};
  for (int down = threads; down >= 1; --down) {
    if (threads % down != 0) continue;
    const Share share{ceil_div(m, down * kTileRows) * kTileRows, ceil_div(n, threads / down * kColumns) * kColumns};
    if (down == threads || share.rows + share.columns < best.rows + best.columns) best = share;
  }
  return best;
}

}  // namespace

bool suits_winograd(int m, int n, int k) {
#ifdef __x86_64__
  // Zen 3, the only core on which this has been timed.
  static const bool has_spare_adders = __builtin_cpu_is("amdfam19h") && !has_wide_registers();
#else
  constexpr bool has_spare_adders = false;
#endif
  const Share share = share_of(m, n);
  // Smaller parts do not repay the copies.
  return has_spare_adders && k >= 96 && 1.0 / share.rows + 1.0 / share.columns <= 0.008;
}

void multiply_winograd(Operand a, Operand b, View<float> c, int m, int n, int k, bool adds) {
  const Share share = share_of(m, n);
#pragma omp parallel for collapse(2)
  for (int row = 0; row < m; row += share.rows) {
    for (int column = 0; column < n; column += share.columns) {
      multiply_alone(a.from(row, 0), b.from(0, column), c.from(row, column), std::min(share.rows, m - row),
                     std::min(share.columns, n - column), k, adds);
    }
  }
}

}  // namespace convoy::kernels
