#include "ops/parameters.h"

#include "base/hash.h"
#include "base/parallel.h"
#include "base/random.h"

namespace convoy {
namespace {

int64_t stored_size(const Parameter& parameter) {
  int64_t size = 1;
  for (const Axis& axis : parameter.axes) size *= axis.stored();
  return size;
}

}  // namespace

Tensor Parameter::stored_in(const Tensor& flat) const {
  const Tensor values = flat.narrow(0, offset, stored_size(*this));
  return axes.size() == 1 ? values : values.view({axes[0].stored(), axes[1].stored()});
}

Tensor Parameter::logical_in(const Tensor& flat) const {
  Tensor view = stored_in(flat);
  for (int64_t dimension = 0; const Axis& axis : axes) {
    view = view.unflatten(dimension, {axis.parts, axis.part_stride()}).narrow(dimension + 1, 0, axis.size);
    dimension += 2;
  }
  return view;
}

Parameter& ParameterSet::add(std::string name, std::vector<Axis> axes, Initial initial) {
  return parameters_.emplace_back(
      Parameter{.name = std::move(name), .axes = std::move(axes), .initial = std::move(initial), .set = this});
}

void ParameterSet::allocate(at::Device device, at::ScalarType precision, bool trainable) {
  int64_t size = kBlock;
  for (const size_t dimensions : {1, 2}) {
    first_matrix_ = size;
    for (Parameter& parameter : parameters_) {
      if (parameter.axes.size() != dimensions) continue;
      parameter.offset = size;
      size += round_up(stored_size(parameter), kBlock);
    }
  }
  master_ = at::zeros({size}, at::dtype(precision == at::kDouble ? at::kDouble : at::kFloat).device(device));
  working_ = master_.to(precision);
  if (trainable) gradient_ = master_.new_zeros({size});
  for (Parameter& parameter : parameters_) {
    parameter.master = parameter.stored_in(master_);
    parameter.working = parameter.stored_in(working_);
    if (trainable) parameter.gradient = parameter.stored_in(gradient_);
  }
}

void ParameterSet::initialise(uint64_t seed) {
  const Tensor flat = master_.cpu();
  parallel_for(parameters_.size(), [&](size_t index, int /*thread*/) {
    const Parameter& parameter = parameters_[index];
    const Tensor view = parameter.logical_in(flat), values = at::empty(view.sizes());
    Random random{seed, hash_of(parameter.name)};
    auto* data = values.mutable_data_ptr<float>();
    for (int64_t i = 0, count = values.numel(); i < count; ++i) {
      data[i] = (parameter.initial.centre ? parameter.initial.centre(i) : 0) +
                (2 * random.uniform() - 1) * parameter.initial.spread;
    }
    view.copy_(values);
  });
  master_.copy_(flat);
  refresh_working();
}

}  // namespace convoy
