#include "ops/forms.h"

#include <atomic>

#include "base/log.h"

namespace convoy::ops {
namespace {

std::atomic<OpSet> disabled = 0, reported = 0;

}  // namespace

at::ScalarType kernel_precision(at::Device device) { return device.is_cuda() ? at::kBFloat16 : at::kFloat; }

bool uses_kernel(Op op, const Tensor& x, const char* gpu_needs) {
  if (x.scalar_type() != kernel_precision(x.device()) || (disabled & only(op)) != 0) return false;
  if (x.scalar_type() == at::kFloat || gpu_needs == nullptr) return true;
  report_slow_path(op, gpu_needs);
  return false;
}

void report_slow_path(Op op, const char* gpu_needs) {
  if ((reported.fetch_or(only(op)) & only(op)) != 0) return;
  log::warn("{} runs in its slower LibTorch form: its GPU kernel needs {}", name_of(op), gpu_needs);
}

void disable_kernels(OpSet ops) { disabled = ops; }

}  // namespace convoy::ops
