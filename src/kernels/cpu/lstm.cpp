// Each thread walks its own sentences through time, so threads meet only at the end. A step is one matrix product over
// the sentences that have not yet ended, and then the cell arithmetic.
#include "kernels/lstm.h"

#include <omp.h>

#include <numeric>
#include <optional>
#include <vector>

#include "kernels/cpu/multiply.h"
#include "kernels/cpu/simd.h"

namespace convoy::kernels {
namespace {

// Leaves the activated gates in `gates`.
CONVOY_SIMD void forward_cell(int width, float* gates, const float* recurrent, float* h, float* c) {
#pragma omp simd
  for (int unit = 0; unit < width; ++unit) {
    const auto sum = [&](int gate) { return gates[gate * width + unit] + recurrent[gate * width + unit]; };
    const float i = sigmoid(sum(0)), f = sigmoid(sum(1)), g = fast_tanh(sum(2)), o = sigmoid(sum(3));
    gates[unit] = i;
    gates[width + unit] = f;
    gates[2 * width + unit] = g;
    gates[3 * width + unit] = o;
    c[unit] = f * c[unit] + i * g;
    h[unit] = o * fast_tanh(c[unit]);
  }
}

// Turns the activated `gates` into the gradient of their inputs, and `dc` into that of the previous cell.
CONVOY_SIMD void backward_cell(int width, float* gates, const float* previous, const float* d_output, const float* dh,
                               float* dc) {
  // Over a long sentence a gradient fades into subnormal numbers, which are slow.
  const auto flushed = [](float value) { return value < 1e-25F && value > -1e-25F ? 0 : value; };
#pragma omp simd
  for (int unit = 0; unit < width; ++unit) {
    const float i = gates[unit], f = gates[width + unit], g = gates[2 * width + unit], o = gates[3 * width + unit];
    const float squashed = fast_tanh(f * previous[unit] + i * g), d_hidden = flushed(dh[unit] + d_output[unit]);
    const float d_cell = flushed(dc[unit] + d_hidden * o * (1 - squashed * squashed));
    gates[unit] = d_cell * g * i * (1 - i);
    gates[width + unit] = d_cell * previous[unit] * f * (1 - f);
    gates[2 * width + unit] = d_cell * i * (1 - g * g);
    gates[3 * width + unit] = d_hidden * squashed * o * (1 - o);
    dc[unit] = d_cell * f;
  }
}

// Some sentences, longest first, with their states (or those states' gradients) as rows.
class Group {
 public:
  Group(const Lstm<float>& args, std::vector<int> slots)
      : p_(args),
        width_(args.width),
        slots_(std::move(slots)),
        h_(slots_.size() * width_),
        c_(h_.size()),
        z_(4 * h_.size()) {}

  void forward(Operand transposed_weights) {
    load(p_.initial);
    for (int step = 0; step < length(0); ++step) {
      const int count = live(step);
      if (step > 0 || p_.initial.hidden != nullptr) {
        multiply({h(0), width_}, transposed_weights, z(0), int64_t{4} * width_, count, 4 * width_, width_);
      }
      for (int i = 0; i < count; ++i) {
        const int at = row(i, step);
        std::copy_n(h(i), width_, row_of(p_.previous_hidden, at, width_));
        std::copy_n(c(i), width_, row_of(p_.previous_cell, at, width_));
        forward_cell(width_, gates(at), z(i), h(i), c(i));
        std::copy_n(h(i), width_, row_of(p_.hidden, at, width_));
      }
    }
    store(p_.final);
  }

  void backward(Operand weights) {
    load(p_.final);
    for (int step = length(0) - 1; step >= 0; --step) {
      const int count = live(step);
      for (int i = 0; i < count; ++i) {
        const int at = row(i, step);
        backward_cell(width_, gates(at), row_of(p_.previous_cell, at, width_), row_of(p_.hidden, at, width_), h(i),
                      c(i));
        std::copy_n(gates(at), 4 * width_, z(i));
      }
      if (step > 0 || p_.initial.hidden != nullptr) {
        multiply({z(0), int64_t{4} * width_}, weights, h(0), width_, count, width_, 4 * width_);
      }
    }
    store(p_.initial);
  }

 private:
  int size() const { return static_cast<int>(slots_.size()); }
  int length(int i) const { return p_.offsets[slots_[i] + 1] - p_.offsets[slots_[i]]; }
  int row(int i, int step) const { return p_.offsets[slots_[i]] + (p_.reverse ? length(i) - 1 - step : step); }
  float* gates(int at) const { return row_of(p_.gates, at, int64_t{4} * width_); }
  float* h(int i) { return row_of(h_.data(), i, width_); }
  float* c(int i) { return row_of(c_.data(), i, width_); }
  float* z(int i) { return row_of(z_.data(), i, int64_t{4} * width_); }

  int live(int step) const {
    int count = 0;
    while (count < size() && length(count) > step) ++count;
    return count;
  }

  void load(LstmState<float> from) {
    for (int i = 0; i < size(); ++i) {
      if (from.hidden != nullptr) std::copy_n(row_of(from.hidden, slots_[i], width_), width_, h(i));
      if (from.cell != nullptr) std::copy_n(row_of(from.cell, slots_[i], width_), width_, c(i));
    }
  }

  void store(LstmState<float> to) {
    for (int i = 0; i < size(); ++i) {
      if (to.hidden != nullptr) std::copy_n(h(i), width_, row_of(to.hidden, slots_[i], width_));
      if (to.cell != nullptr) std::copy_n(c(i), width_, row_of(to.cell, slots_[i], width_));
    }
  }

  const Lstm<float>& p_;
  int width_;
  std::vector<int> slots_;
  std::vector<float> h_, c_, z_;
};

void clear_spare_rows(const Lstm<float>& args, float* matrix, int width) {
  std::fill(row_of(matrix, args.offsets[args.slots], width), row_of(matrix, args.rows, width), 0.0F);
}

}  // namespace

void run(const Lstm<float>& args) {
  const int width = args.width;
  std::vector<int> by_length(args.slots);
  std::iota(by_length.begin(), by_length.end(), 0);
  std::ranges::stable_sort(by_length, {}, [&](int slot) { return args.offsets[slot] - args.offsets[slot + 1]; });

  // Products with few rows are much faster if the other operand is neither transposed nor crowds the cache. One step
  // does not repay a copy.
  Operand weights{args.weights, width, !args.backward};
  std::optional<Staggered> copy;
  if (args.rows > 2 * args.slots && (weights.transposed || crowds_the_cache(width))) {
    const int rows = args.backward ? 4 * width : width, columns = args.backward ? width : 4 * width;
    weights = copy.emplace(weights, rows, columns).operand();
  }

  const int groups = std::min(omp_get_max_threads(), (args.slots + 3) / 4);
#pragma omp parallel for if (groups > 1)
  for (int number = 0; number < groups; ++number) {
    std::vector<int> slots;
    for (int i = number; i < args.slots; i += groups) slots.push_back(by_length[i]);
    Group group(args, std::move(slots));
    args.backward ? group.backward(weights) : group.forward(weights);
  }

  if (args.backward) {
    clear_spare_rows(args, args.gates, 4 * width);
  } else {
    clear_spare_rows(args, args.hidden, width);
    clear_spare_rows(args, args.previous_hidden, width);
  }
}

}  // namespace convoy::kernels
