// The seam between two sublayers of a Transformer:
//   sum = residual + dropout(branch + bias),  normed = LayerNorm(sum) * gain + shift.
// Matrices are [rows, width]. Vectors are the fp32 master weights. An output may overwrite an input of the same shape.
// Columns from `real_width` on are padding: they hold zeros, get no gradient, and are left out of the statistics.
#pragma once

#include "kernels/dropout.h"

namespace convoy::kernels {

constexpr int kMaxNormWidth = 4096;  // on a GPU
constexpr float kNormEpsilon = 1e-5F;

struct alignas(8) RowStatistics {
  float mean, inverse_deviation;
};

template <class T>
struct AddNormForward {
  const T* residual;
  const T* branch;  // null for a plain LayerNorm of residual: bias, dropout and sum are then unused
  const float *bias, *gain, *shift;
  T *sum, *normed;
  RowStatistics* statistics;  // [rows]
  Dropout dropout;
  int32_t rows, width, real_width;
};

template <class T>
struct AddNormBackward {
  const T* d_normed;
  const T* d_sum;  // from the later uses of sum; null if there are none
  const T* sum;    // residual, if there was no branch
  const RowStatistics* statistics;
  const float* gain;
  T* d_residual;
  T* d_branch;                       // null if there was no branch, and so is d_bias
  float *d_gain, *d_shift, *d_bias;  // added to, on CPUs
  float* partials;                   // a GPU writes their partial sums instead, [3, parts, width]
  Dropout dropout;
  int32_t rows, width, real_width, parts;
};

void run(const AddNormForward<float>& args);
void run(const AddNormBackward<float>& args);
void run(const AddNormForward<Bf16>& args, Stream stream);
void run(const AddNormBackward<Bf16>& args, Stream stream);

}  // namespace convoy::kernels
