#include "ops/backprop.h"

#include <torch/csrc/autograd/custom_function.h>

#include <algorithm>
#include <utility>

#include "kernels/column_sums.h"
#include "ops/launch.h"

namespace convoy::ops {
namespace {

using torch::autograd::AutogradContext;

struct Step : torch::CustomClassHolder {
  Tensors outputs;
  std::vector<bool> has_input;
  std::vector<Parameter*> parameters;
  Backward backward;
};

struct StepFunction : torch::autograd::Function<StepFunction> {
  static Tensors forward(AutogradContext* context, at::TensorList /*inputs*/, Step* step) {
    context->set_materialize_grads(false);
    context->saved_data["step"] = c10::IValue::make_capsule(c10::intrusive_ptr<Step>::reclaim_copy(step));
    // Aliases: `backward` may hold the outputs themselves, and those must not point back at it.
    Tensors aliases;
    for (const Tensor& output : std::exchange(step->outputs, {})) aliases.push_back(output.variable_data());
    return aliases;
  }

  static Tensors backward(AutogradContext* context, Tensors d_outputs) {
    auto& step = static_cast<Step&>(*context->saved_data["step"].toCapsule());
    for (Tensor& gradient : d_outputs) {
      if (gradient.defined()) gradient = gradient.contiguous();
    }
    const Tensors all = std::exchange(step.backward, nullptr)(d_outputs);  // which frees the activations that it holds
    for (Parameter* parameter : step.parameters) --parameter->pending;
    if (!step.parameters.empty() && step.parameters[0]->set->on_gradient) step.parameters[0]->set->on_gradient();

    Tensors d_inputs;
    for (size_t i = 0; i < all.size(); ++i) {
      if (step.has_input[i]) d_inputs.push_back(all[i]);
    }
    d_inputs.resize(d_inputs.size() + 2);  // none for the anchor and the step
    return d_inputs;
  }
};

}  // namespace

bool wants_gradients() { return c10::GradMode::is_enabled(); }

Tensors differentiable(const Tensors& inputs, std::vector<Parameter*> parameters, Tensors outputs, Backward backward) {
  if (!wants_gradients()) return outputs;
  const auto step = c10::make_intrusive<Step>();
  Tensors defined;
  for (const Tensor& input : inputs) {
    step->has_input.push_back(input.defined());
    if (input.defined()) defined.push_back(input);
  }
  // Autograd only visits steps that lead to a leaf, and parameters are not leaves here.
  defined.push_back(at::empty({0}).requires_grad_());

  std::erase(parameters, nullptr);
  for (Parameter* parameter : parameters) ++parameter->pending;
  step->parameters = std::move(parameters);
  step->outputs = std::move(outputs);
  step->backward = std::move(backward);
  return StepFunction::apply(at::TensorList(defined), step.get());
}

void accumulate_gradient(const Parameter& parameter, std::function<void()> work) {
  const auto stream = parameter.axes.size() == 1 ? GradientStream::kVectors : GradientStream::kMatrices;
  enqueue_gradient_work(parameter.gradient.device(), stream, std::move(work));
}

void accumulate_partial_sums(const Tensor& partials, const std::array<const Parameter*, 3>& vectors) {
  if (!partials.defined()) return;
  kernels::SumPartials kernel{.partials = raw(partials), .parts = extent(partials, 1), .width = extent(partials, 2)};
  for (size_t i = 0; i < vectors.size() && vectors[i] != nullptr; ++i) kernel.totals[i] = raw(vectors[i]->gradient);
  accumulate_gradient(*vectors[0], [partials, kernel] { launch_on_gpu(partials, kernel); });
}

void run_backward(const Tensor& objective) {
  objective.backward();
  wait_for_gradient_work(objective.device());
}

Tensor tracked(Parameter& parameter, const Tensor& values) {
  if (parameter.frozen) return values;
  return differentiable({}, {&parameter}, {values}, [&parameter](const Tensors& d) {
    accumulate_gradient(parameter, [&parameter, d] { parameter.gradient.add_(d[0]); });
    return Tensors{};
  })[0];
}

}  // namespace convoy::ops
