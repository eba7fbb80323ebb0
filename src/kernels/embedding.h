// output = dropout(table[token] * scale + position_table[position]), and the table's gradient.
#pragma once

#include "kernels/dropout.h"

namespace convoy::kernels {

// A GPU's backward pass gives each block this many rows of the sorted order.
constexpr int kEmbeddingChunk = 16;

template <class T>
struct EmbeddingForward {
  const T* table;               // [vocabulary, width]
  const float* position_table;  // [longest, width] or null; it is fixed, and gets no gradient
  const int32_t* tokens;        // [rows]; negative marks a spare row, which gives zeros
  const int32_t* positions;     // [rows]
  T* output;                    // [rows, width]
  Dropout dropout;
  int32_t rows, width;
  float scale;
};

template <class T>
struct EmbeddingBackward {
  const T* d_output;
  const int32_t* tokens;
  const int32_t* order;  // [rows]: the rows, sorted by token
  float* d_table;        // [vocabulary, width], added to
  float* carries;        // scratch on a GPU, [ceil(rows / kEmbeddingChunk), width]
  Dropout dropout;
  int32_t rows, width;
  float scale;
};

void run(const EmbeddingForward<float>& args);
void run(const EmbeddingBackward<float>& args);
void run(const EmbeddingForward<Bf16>& args, Stream stream);
void run(const EmbeddingBackward<Bf16>& args, Stream stream);

}  // namespace convoy::kernels
