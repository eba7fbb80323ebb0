#include "ops/lstm.h"

#include <ATen/ops/stack.h>

#include "kernels/lstm.h"
#include "ops/backprop.h"
#include "ops/forms.h"
#include "ops/launch.h"
#include "ops/linear.h"
#include "ops/padding.h"

namespace convoy::ops {
namespace {

LstmResult plain_lstm(const Tensor& projected, const Rows& rows, Parameter& recurrent, const LstmState& initial,
                      bool reverse) {
  const Tensor weights = tracked(recurrent).t(), zeros = projected.new_zeros({rows.slots(), weights.size(0)});
  Tensor h = initial.hidden.defined() ? initial.hidden : zeros,
         c = initial.cell.defined() ? initial.cell : widened(zeros);
  const Tensors inputs = pad(projected, rows).unbind(1), real = real_places(rows).unsqueeze(2).unbind(1);
  Tensors outputs(rows.longest);
  for (int step = 0; step < rows.longest; ++step) {
    const int t = reverse ? rows.longest - 1 - step : step;
    const Tensors z = widened(inputs[t].addmm(h, weights)).chunk(4, 1);
    c = (z[1].sigmoid() * c + z[0].sigmoid() * z[2].tanh()).where(real[t], c);
    outputs[t] = h = (z[3].sigmoid() * c.tanh()).to(h.scalar_type()).where(real[t], h);
  }
  return {unpad(at::stack(outputs, 1), rows), {h, c}};
}

// What both passes of the kernel share.
struct Recurrence {
  Rows rows;
  Parameter* recurrent;
  bool reverse;
  Tensor gates, previous_hidden, previous_cell;

  void run(bool backward, const LstmState& initial, const Tensor& hidden, const LstmState& final) const {
    const int width = extent(hidden, 1);
    const Tensor workspace = gpu_scratch(gates, width > 128 ? kernels::kLstmWorkspaceBytes / sizeof(float) : 1);
    launch(gates, [&]<class T>() {
      return kernels::Lstm<T>{.backward = backward,
                              .rows = rows.count(),
                              .slots = rows.slots(),
                              .width = width,
                              .reverse = reverse,
                              .offsets = raw(rows.offsets),
                              .weights = raw(recurrent->working),
                              .workspace = raw(workspace),
                              .gates = raw(gates),
                              .previous_hidden = raw(previous_hidden),
                              .previous_cell = raw(previous_cell),
                              .initial = {raw(initial.hidden), raw(initial.cell)},
                              .hidden = raw(hidden),
                              .final = {raw(final.hidden), raw(final.cell)}};
    });
  }

  Tensor new_matrix(int count, at::ScalarType type) const { return gates.new_empty({count, gates.size(1) / 4}, type); }
  LstmState new_state() const {
    return {new_matrix(rows.slots(), gates.scalar_type()), new_matrix(rows.slots(), at::kFloat)};
  }
};

}  // namespace

std::vector<int> list_lstm_slot_thresholds([[maybe_unused]] at::Device device, [[maybe_unused]] int width) {
#ifdef CONVOY_CUDA
  if (device.is_cuda()) return kernels::list_lstm_slot_thresholds(width);
#endif
  return {1};
}

LstmResult lstm(const Tensor& projected, const Rows& rows, Parameter& recurrent, const LstmState& initial,
                bool reverse) {
  const int width = extent(recurrent.working, 1);
  const char* gpu_needs = list_lstm_slot_thresholds(projected.device(), width).empty()
                              ? "a width up to 512, or up to 1,024 with 64 multiprocessors and 136 KB of shared memory"
                              : unless_aligned(width);
  if (!uses_kernel(Op::kLstm, projected, gpu_needs)) {
    return plain_lstm(projected, rows, recurrent, initial, reverse);
  }

  Recurrence pass{rows, &recurrent, reverse, projected.detach()};
  pass.previous_hidden = pass.new_matrix(rows.count(), projected.scalar_type());
  pass.previous_cell = pass.new_matrix(rows.count(), at::kFloat);
  const Tensor outputs = pass.new_matrix(rows.count(), projected.scalar_type());
  const LstmState final = pass.new_state();
  pass.run(/*backward=*/false, initial, outputs, final);

  const auto backward = [pass, started = initial.hidden.defined()](const Tensors& d) {
    const LstmState d_initial = started ? pass.new_state() : LstmState{};
    const Tensor d_outputs = d[0].defined() ? d[0] : pass.gates.new_zeros(pass.previous_hidden.sizes());
    pass.run(/*backward=*/true, d_initial, d_outputs, {d[1], d[2]});
    add_weight_gradient(pass.gates, pass.previous_hidden, *pass.recurrent);
    return Tensors{pass.gates, d_initial.hidden, d_initial.cell};
  };
  const Tensors results = differentiable({projected, initial.hidden, initial.cell}, {&recurrent},
                                         {outputs, final.hidden, final.cell}, backward);
  return {results[0], {results[1], results[2]}};
}

}  // namespace convoy::ops
