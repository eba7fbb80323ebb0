// Gives LibTorch's CUDA operators their values. Each first runs its real CUDA host code, whose kernels compute nothing.
// Its CPU implementation is then queued on the stream, over the same addresses but without a reference to them.
#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/log_sigmoid_forward.h>
#include <c10/core/InferenceMode.h>
#include <c10/cuda/CUDAStream.h>
#include <c10/util/ScopeExit.h>

#include <set>

#include "simulation/runtime/streams.h"

namespace simulation {
namespace {

using c10::IValue;
using torch::jit::Stack;

IValue view_on_cpu(const IValue& value) {
  if (value.isDevice()) return at::Device(at::kCPU);
  if (value.isTensor() && value.toTensor().defined() && value.toTensor().is_cuda()) {
    const at::Tensor& tensor = value.toTensor();
    return at::for_blob(tensor.data_ptr(), tensor.sizes())
        .strides(tensor.strides())
        .options(at::dtype(tensor.scalar_type()))
        .target_device(at::kCPU)
        .make_tensor();
  }
  if (!value.isList()) return value;
  c10::impl::GenericList list(value.toList().elementType());
  for (const IValue& item : value.toListRef()) list.push_back(view_on_cpu(item));
  return list;
}

// `outputs` has a view of each result that is not an argument.
void run_on_cpu(const c10::OperatorHandle& op, Stack stack, const Stack& outputs) {
  const c10::InferenceMode without_autograd;
  // Only on CPUs does the forward pass leave a buffer for this one.
  if (op.schema().name() == "aten::log_sigmoid_backward")
    stack[2] = std::get<1>(at::log_sigmoid_forward(stack[1].toTensor()));
  op.callBoxed(stack);
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (outputs[i].isTensor() && outputs[i].toTensor().numel() > 0) outputs[i].toTensor().copy_(stack[i].toTensor());
  }
}

struct SimulatedOperator : c10::OperatorKernel {
  explicit SimulatedOperator(c10::SafeKernelFunction kernel) : cuda_kernel(std::move(kernel)) {}

  void operator()(const c10::OperatorHandle& op, c10::DispatchKeySet keys, Stack* stack) const {
    const c10::FunctionSchema& schema = op.schema();
    const auto inputs = torch::jit::last(*stack, schema.arguments().size());
    const bool copies_with_host =
        schema.name() == "aten::copy_" && inputs[0].toTensor().is_cuda() != inputs[1].toTensor().is_cuda();
    OperatorContext& context = get_operator_context();
    if (context.active || copies_with_host) return cuda_kernel.callBoxed(op, keys, stack);

    Stack arguments = inputs.vec(), outputs;
    {
      context = {.active = true};
      const auto leave = c10::make_scope_exit([&] { context.active = false; });
      cuda_kernel.callBoxed(op, keys, stack);
    }
    if (!context.launched) return;
    for (IValue& argument : arguments) argument = view_on_cpu(argument);
    for (size_t i = 0, count = schema.returns().size(); i < count; ++i) {
      const bool is_argument = schema.returns()[i].alias_info() != nullptr;
      outputs.push_back(is_argument ? IValue() : view_on_cpu(torch::jit::peek(*stack, i, count)));
    }
    cudaStream_t stream = c10::cuda::getCurrentCUDAStream();
    const auto lock = lock_runtime();
    enqueue_work(stream, [op, arguments, outputs] { run_on_cpu(op, arguments, outputs); });
  }

  c10::SafeKernelFunction cuda_kernel;
};

struct IgnoreWarnings : c10::WarningHandler {
  void process(const c10::Warning& /*warning*/) override {}
};

[[gnu::constructor]] void replace_cuda_operators() {
  IgnoreWarnings handler;  // about overriding kernels
  const c10::WarningUtils::WarningHandlerGuard guard(&handler);
  // These compute nothing, or copy through the runtime.
  const std::set<std::string> unchanged{
      "aten::_local_scalar_dense", "aten::_reshape_alias", "aten::as_strided", "aten::empty",
      "aten::empty_strided",       "aten::resize_",        "aten::set_",       "aten::view"};
  c10::Dispatcher& dispatcher = c10::Dispatcher::singleton();
  constexpr auto kCuda = c10::DispatchKey::CUDA;
  for (const c10::OperatorName& name : dispatcher.getAllOpNames()) {
    const auto op = dispatcher.findSchema(name);
    const bool is_copy = name == c10::OperatorName("aten::copy_", "");
    if (!op || unchanged.contains(name.name) || !(is_copy || op->hasKernelForDispatchKey(kCuda))) continue;
    auto kernel = std::make_unique<SimulatedOperator>(op->getComputedKernelForDispatchKey(kCuda));
    // The registration lasts as long as its handle, which is never destroyed.
    new auto(dispatcher.registerImpl(name, kCuda, c10::KernelFunction::makeFromBoxedFunctor(std::move(kernel)),
                                     std::nullopt, nullptr, "software GPU"));
  }
}

}  // namespace
}  // namespace simulation
