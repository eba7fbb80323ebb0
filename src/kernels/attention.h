// Multi-head attention over padding-free batches. A GPU serves heads of 32, 64 and 128.
#pragma once

#include "kernels/gemm.h"

namespace convoy::kernels {

// Where one side's sentences lie. The arrays may change between a graph's replays.
struct Packing {
  const int32_t* offsets;   // sentence s holds rows [offsets[s], offsets[s + 1]), possibly none
  const int32_t* sentence;  // of each row; -1 for the spare rows at the end
  int32_t rows, slots;
};

// Both passes overwrite every row of their results. Spare rows may hold anything on input, and get zeros.
template <class T>
struct Attention {
  bool backward;          // which pass to run
  Packing queries, keys;  // query sentence s attends to key sentence s
  int32_t heads, head_size;
  float scale;  // of the scores
  bool causal;  // needs one packing on both sides
  Strided<T> q, k, v, out;
  float* log_sum;  // [heads, queries.rows]: of the softmax denominators, kept for the backward pass

  Strided<T> d_out, d_q, d_k, d_v;
  float* delta;  // scratch for a GPU's backward pass, [heads, queries.rows]
};

// One step of decoding: each hypothesis attends to itself and to its ancestors. Their keys and values stay where they
// were first stored, so reordering a beam moves only the table of ancestors.
template <class T>
struct AttendHistory {
  const T* qkv;              // [rows, 3 * width], with width = heads * head_size
  T* cache;                  // [any, 2 * width]; row r's key and value are stored at position * rows_per_step + r
  int32_t* ancestors;        // [rows, max_steps]: the cache's row for each position; this step's is added
  const int32_t* positions;  // [rows]
  T* out;                    // [rows, width]
  int32_t rows, max_steps, rows_per_step, heads, head_size;
  float scale;
};

void run(const Attention<float>& args);
void run(const AttendHistory<float>& args);
void run(const Attention<Bf16>& args, Stream stream);
void run(const AttendHistory<Bf16>& args, Stream stream);

}  // namespace convoy::kernels
