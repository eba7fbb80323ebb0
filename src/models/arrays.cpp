#include "models/arrays.h"

#include "base/errors.h"

namespace convoy {
namespace {

std::vector<size_t> shape_of(const Parameter& parameter) {
  std::vector<size_t> shape;
  for (const Axis& axis : parameter.axes) shape.push_back(axis.logical());
  return shape;
}

}  // namespace

Array array_of(const Parameter& parameter, const Tensor& flat) {
  const Tensor place = parameter.logical_in(flat);
  Array array{shape_of(parameter), std::vector<float>(place.numel())};
  // to_vector would copy a padded parameter twice.
  at::from_blob(array.values.data(), place.sizes(), at::kFloat).copy_(place);
  return array;
}

void set_values(const Parameter& parameter, const Tensor& flat, std::span<const float> values) {
  const Tensor place = parameter.logical_in(flat);
  place.copy_(view_of(values).view(place.sizes()));
}

LazyArrays lazy_arrays(const ParameterSet& parameters, const std::string& prefix, const Tensor& flat) {
  LazyArrays arrays;
  for (const Parameter& parameter : parameters.all()) {
    arrays[prefix + parameter.name] = [&parameter, flat] { return array_of(parameter, flat); };
  }
  return arrays;
}

void load_arrays(const ParameterSet& parameters, const Hdf5Reader& file, const std::string& prefix,
                 const Tensor& flat) {
  for (const Parameter& parameter : parameters.all()) {
    const std::string name = prefix + parameter.name;
    if (!file.has(name) || file.shape(name) != shape_of(parameter)) {
      refuse("the checkpoint has no {} of the shape that this model needs; their settings differ", name);
    }
    set_values(parameter, flat, file.read<float>(name));
  }
}

}  // namespace convoy
