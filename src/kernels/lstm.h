// The recurrence of one LSTM layer over a padding-free batch. The launches depend only on the capacities, so a captured
// graph stays valid when `offsets` changes.
#pragma once

#include <vector>

#include "kernels/common.h"

namespace convoy::kernels {

constexpr int kMaxLstmWidth = 1024;  // on a GPU

// What a GPU needs for a layer wider than 128: counters, and room for its blocks to trade states.
constexpr size_t kLstmWorkspaceBytes = size_t{65} << 20;

// [slots, width] each. A null input counts as zeros; a null output is not written.
template <class T>
struct LstmState {
  T* hidden;
  float* cell;
};

template <class T>
struct Lstm {
  bool backward;  // which pass to run
  int32_t rows, slots, width;
  bool reverse;            // walk each sentence from its last row to its first
  const int32_t* offsets;  // [slots + 1], from 0; rows past the last offset are spare, and get zeros
  const T* weights;        // W_hh [4H, H], gates in the order i, f, g, o
  void* workspace;

  // [rows, 4H]. It comes as x W_ih^T + b; the forward pass leaves the gates in it, and the backward pass their
  // gradient.
  T* gates;
  // Left by the forward pass for the backward pass, [rows, H]. dW_hh = d_gates^T previous_hidden.
  T* previous_hidden;
  float* previous_cell;

  // The backward pass has their gradients here instead, so that it reads `hidden` and `final`, and writes `initial`.
  LstmState<T> initial;
  T* hidden;  // [rows, H]
  LstmState<T> final;
};

// The current GPU's kernel has variants, chosen by the number of slots. This gives the least number that chooses each,
// and none if the GPU lacks the multiprocessors or shared memory for `width`.
std::vector<int> list_lstm_slot_thresholds(int width);

void run(const Lstm<float>& args);
void run(const Lstm<Bf16>& args, Stream stream);

}  // namespace convoy::kernels
