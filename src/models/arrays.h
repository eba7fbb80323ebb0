// Between a checkpoint's named arrays and a flat buffer that is laid out like a model's parameters.
#pragma once

#include "checkpoints/checkpoint.h"
#include "ops/parameters.h"

namespace convoy {

// Without the padding.
Array array_of(const Parameter& parameter, const Tensor& flat);
void set_values(const Parameter& parameter, const Tensor& flat, std::span<const float> values);

// An array's name is `prefix` and then its parameter's.
LazyArrays lazy_arrays(const ParameterSet& parameters, const std::string& prefix, const Tensor& flat);
void load_arrays(const ParameterSet& parameters, const Hdf5Reader& file, const std::string& prefix, const Tensor& flat);

}  // namespace convoy
