#pragma once

#include <deque>
#include <functional>
#include <string>

#include "base/arithmetic.h"
#include "ops/tensor.h"

namespace convoy {

// One dimension of a parameter: `parts` runs of `size`, such as an LSTM's four gates. Padding rounds each run up to
// what the kernels need. It is zero and gets no gradient, so it changes nothing, and it is neither counted nor saved.
struct Axis {
  int size = 1, parts = 1;
  int multiple = 1;

  int part_stride() const { return round_up(size, multiple); }
  int stored() const { return parts * part_stride(); }
  int logical() const { return parts * size; }
  // This many of it, side by side.
  Axis times(int count) const { return {size, count * parts, multiple}; }
};

inline Axis padded(int size, int parts = 1) { return {size, parts, 8}; }

// A weight starts as centre(its index) plus a uniform draw from [-spread, spread].
struct Initial {
  float spread = 0;
  std::function<float(int64_t)> centre;
};

class ParameterSet;

// A vector or a matrix, as views of its set's flat buffers.
struct Parameter {
  std::string name;
  std::vector<Axis> axes;
  Initial initial;
  ParameterSet* set = nullptr;
  int64_t offset = 0;
  bool frozen = false;
  int pending = 0;  // backward steps that have yet to add to the gradient

  Tensor master;    // fp32
  Tensor working;   // in the precision of the arithmetic
  Tensor gradient;  // fp32; ops add to it, and the optimizer clears it

  // Its part of a buffer laid out like the set's, without the padding: [parts, size] for each axis.
  Tensor logical_in(const Tensor& flat) const;
  Tensor stored_in(const Tensor& flat) const;
};

// A model's parameters, in flat buffers: the vectors, then the matrices in the order in which they were added.
class ParameterSet {
 public:
  // Each parameter starts on a multiple of this. The first such block is left free, for totals that travel with the
  // gradient.
  static constexpr int64_t kBlock = 128;

  ParameterSet() = default;
  ParameterSet(const ParameterSet&) = delete;
  ParameterSet& operator=(const ParameterSet&) = delete;

  Parameter& add(std::string name, std::vector<Axis> axes, Initial initial);
  // Once all are added. The weights start as zeros.
  void allocate(at::Device device, at::ScalarType precision, bool trainable);
  // The same on every device and rank.
  void initialise(uint64_t seed);
  // After master() was written to.
  void refresh_working() const { working_.copy_(master_); }

  std::deque<Parameter>& all() { return parameters_; }
  const std::deque<Parameter>& all() const { return parameters_; }
  const Tensor& master() const { return master_; }
  const Tensor& working() const { return working_; }
  const Tensor& gradient() const { return gradient_; }
  int64_t first_matrix() const { return first_matrix_; }

  // Called during the backward pass, whenever some parameter's `pending` has fallen.
  std::function<void()> on_gradient;

 private:
  std::deque<Parameter> parameters_;
  Tensor master_, working_, gradient_;
  int64_t first_matrix_ = 0;
};

}  // namespace convoy
