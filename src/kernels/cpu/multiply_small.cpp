// A call of oneDNN costs as much as one head of a short sentence, so such products are worked out here.
#include <array>

#include "kernels/cpu/panel.h"

namespace convoy::kernels {
namespace {

// A tile of the result stays in twelve registers.
constexpr int kTileRows = 6, kRowRegisters = 2;

// The first `count` rows of `a` times `b`.
template <class Row>
CONVOY_INLINE std::array<Row, kTileRows> tile_of(Operand a, int count, const Row* b, int k, float scale) {
  const float* rows[kTileRows];
  for (int row = 0; row < kTileRows; ++row) rows[row] = a.from(std::min(row, count - 1), 0).data;
  const int64_t step = a.transposed ? a.stride : 1;
  typename Row::Register sums[kTileRows][kRowRegisters] = {};
  for (int i = 0; i < k; ++i) {
    for (int row = 0; row < kTileRows; ++row) {
      for (int j = 0; j < kRowRegisters; ++j) sums[row][j] += rows[row][i * step] * b[i].registers[j];
    }
  }
  std::array<Row, kTileRows> tile;
  for (int row = 0; row < kTileRows; ++row) tile[row] = {.registers = {sums[row][0] * scale, sums[row][1] * scale}};
  return tile;
}

template <int kLanes>
CONVOY_SIMD void multiply_in_tiles(Operand a, Operand b, float* c, int64_t c_stride, int m, int n, int k, float scale) {
  using Row = PanelRow<kLanes, kRowRegisters>;
  Row panel[kSmallSide];
  for (int column = 0; column < n; column += Row::kColumns) {
    const int columns = std::min(Row::kColumns, n - column);
    copy_to_panel(b.from(0, column), k, columns, panel);
    for (int first = 0; first < m; first += kTileRows) {
      const int rows = std::min(kTileRows, m - first);
      const auto tile = tile_of(a.from(first, 0), rows, panel, k, scale);
      for (int row = 0; row < rows; ++row) {
        float* to = row_of(c, first + row, c_stride) + column;
        columns == Row::kColumns ? std::memcpy(to, &tile[row], sizeof(Row))
                                 : std::copy_n(tile[row].values, columns, to);
      }
    }
  }
}

}  // namespace

void multiply_small(Operand a, Operand b, float* c, int64_t c_stride, int m, int n, int k, float scale) {
  (has_wide_registers() && n > 16 ? multiply_in_tiles<16> : multiply_in_tiles<8>)(a, b, c, c_stride, m, n, k, scale);
}

}  // namespace convoy::kernels
