#include "models/layers.h"

#include <cmath>

#include "base/errors.h"
#include "ops/embedding.h"

namespace convoy {

Initial glorot(int outputs, int inputs) { return {std::sqrt(6 / static_cast<float>(outputs + inputs))}; }

Embeddings Blueprint::add_embeddings(Axis width, float spread) const {
  const auto add = [&](const char* name, int tokens) {
    return &parameters.add(name, {padded(tokens), width}, {spread});
  };
  if (settings.share_embeddings) {
    Parameter* shared = add("embedding", vocabularies.target);
    return {shared, shared};
  }
  return {add("source_embedding", vocabularies.source), add("target_embedding", vocabularies.target)};
}

Linear::Linear(ParameterSet& parameters, const std::string& name, Axis outputs, Axis inputs, Bias with_bias)
    : weight(&parameters.add(name + ".weight", {outputs, inputs}, glorot(outputs.logical(), inputs.logical()))),
      bias(with_bias == Bias::kWith ? &parameters.add(name + ".bias", {outputs}, {}) : nullptr) {}

LstmStack::LstmStack(const Blueprint& blueprint, const std::string& name, Parameter& embedding, int layers,
                     bool bidirectional)
    : embedding_(embedding), layers_(layers) {
  const int width = blueprint.settings.width, units = bidirectional ? width / 2 : width;
  if (bidirectional && width % 16 != 0) {
    refuse("--bidirectional needs a --width that is a multiple of 16, not {}", width);
  }
  const Axis gates = padded(units, 4);
  // The forget gate starts open, so that early gradients reach far back.
  const Initial bias{.centre = [units](int64_t index) { return index / units == 1 ? 1.0F : 0.0F; }};
  for (int layer = 0; layer < layers; ++layer) {
    const Axis inputs = layer == 0 ? embedding.axes[1] : padded(width);
    for (int way = 0; way < (bidirectional ? 2 : 1); ++way) {
      const std::string prefix = fmt::format("{}.{}.{}", name, layer, way == 1 ? "reverse." : "");
      ParameterSet& set = blueprint.parameters;
      layers_[layer].push_back({&set.add(prefix + "input", {gates, inputs}, glorot(4 * units, inputs.size)),
                                &set.add(prefix + "recurrent", {gates, padded(units)}, glorot(4 * units, units)),
                                &set.add(prefix + "bias", {gates}, bias)});
    }
  }
}

Tensor LstmStack::operator()(const Rows& rows, std::vector<Tensor>& states, ops::Noise& noise) const {
  states.resize(2 * layers_.size());
  Tensor x = ops::embed(rows, embedding_, noise.next(rows));
  for (size_t layer = 0; layer < layers_.size(); ++layer) {
    if (layer > 0) x = ops::dropout(x, noise.next(rows));
    Tensor &hidden = states[2 * layer], &cell = states[2 * layer + 1];
    const auto run = [&](bool reverse) {
      const Direction& weights = layers_[layer][reverse ? 1 : 0];
      return ops::lstm(ops::linear(x, *weights.input, weights.bias), rows, *weights.recurrent, {hidden, cell}, reverse);
    };
    ops::LstmResult result = run(false);
    if (layers_[layer].size() == 2) {
      const ops::LstmResult back = run(true);
      result = {
          at::cat({result.outputs, back.outputs}, 1),
          {at::cat({result.final.hidden, back.final.hidden}, 1), at::cat({result.final.cell, back.final.cell}, 1)}};
    }
    x = result.outputs;
    hidden = result.final.hidden;
    cell = result.final.cell;
  }
  return x;
}

}  // namespace convoy
