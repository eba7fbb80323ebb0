// A few columns of a product's right operand, copied to where a core's nearest cache holds them all.
#pragma once

#include <dnnl.h>

#include <cstring>

#include "kernels/cpu/multiply.h"
#include "kernels/cpu/simd.h"

namespace convoy::kernels {

// Whether a register holds 16 floats rather than 8. ONEDNN_MAX_CPU_ISA=AVX2 turns it off.
inline bool has_wide_registers() {
  static const bool wide = (dnnl_get_effective_cpu_isa() & dnnl_cpu_isa_avx512_core) == dnnl_cpu_isa_avx512_core;
  return wide;
}

template <int kLanes, int kCount>
union alignas(64) PanelRow {
  static constexpr int kColumns = kLanes * kCount;
  using Register [[gnu::vector_size(kLanes * sizeof(float))]] = float;

  Register registers[kCount];
  float values[kColumns];
};

// to[j].values[column + i] = from[i][first + j], for four of each.
template <class Row>
CONVOY_INLINE void transpose_block(const float* const* from, int first, Row* to, int column) {
  using Four = float __attribute__((vector_size(4 * sizeof(float))));
  Four x[4];
  for (int i = 0; i < 4; ++i) std::memcpy(&x[i], from[i] + first, sizeof(Four));
  for (int round = 0; round < 2; ++round) {
    const Four mixed[] = {
        __builtin_shufflevector(x[0], x[2], 0, 4, 1, 5), __builtin_shufflevector(x[0], x[2], 2, 6, 3, 7),
        __builtin_shufflevector(x[1], x[3], 0, 4, 1, 5), __builtin_shufflevector(x[1], x[3], 2, 6, 3, 7)};
    for (int i = 0; i < 4; ++i) x[i] = mixed[i];
  }
  for (int j = 0; j < 4; ++j) std::memcpy(&to[j].values[column], &x[j], sizeof(Four));
}

// Copies a matrix that is no wider than a Row. Any columns that it lacks get values of no meaning.
template <class Row>
CONVOY_INLINE void copy_to_panel(Operand matrix, int rows, int columns, Row* to) {
  if (matrix.transposed) {
    for (int column = 0; column < Row::kColumns; column += 4) {
      const float* from[4];
      for (int j = 0; j < 4; ++j) from[j] = matrix.from(0, std::min(column + j, columns - 1)).data;
      for (int i = 0; i < rows / 4 * 4; i += 4) transpose_block(from, i, to + i, column);
      for (int i = rows / 4 * 4; i < rows; ++i) {
        for (int j = 0; j < 4; ++j) to[i].values[column + j] = from[j][i];
      }
    }
  } else if (columns == Row::kColumns) {
    for (int i = 0; i < rows; ++i) std::memcpy(&to[i], matrix.from(i, 0).data, sizeof to[i]);
  } else {
    for (int i = 0; i < rows; ++i) std::copy_n(matrix.from(i, 0).data, columns, (to[i] = {}).values);
  }
}

// Sets or adds to the first columns of a matrix that is not transposed.
template <class Row>
CONVOY_INLINE void store_rows(const Row* sums, int rows, int columns, View<float> c, bool adds) {
  for (int row = 0; row < rows; ++row) {
    float* to = row_of(c.data, row, c.stride);
#pragma omp simd
    for (int j = 0; j < columns; ++j) to[j] = adds ? to[j] + sums[row].values[j] : sums[row].values[j];
  }
}

}  // namespace convoy::kernels
