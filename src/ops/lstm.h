#pragma once

#include "ops/batch.h"
#include "ops/parameters.h"

namespace convoy::ops {

// [slots, width] each; the cell is fp32. Undefined counts as zeros.
struct LstmState {
  Tensor hidden, cell;
};

struct LstmResult {
  Tensor outputs;  // [rows, width]
  LstmState final;
};

// As kernels::list_lstm_slot_thresholds. CPUs have one variant, for any width.
std::vector<int> list_lstm_slot_thresholds(at::Device device, int width);

// The recurrence of an LSTM layer. `projected` is x W_ih^T + b, [rows, 4 * width] with the gates in the order i, f, g,
// o, and may be overwritten.
LstmResult lstm(const Tensor& projected, const Rows& rows, Parameter& recurrent, const LstmState& initial,
                bool reverse);

}  // namespace convoy::ops
