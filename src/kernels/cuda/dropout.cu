#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/vectors.cuh"
#include "kernels/dropout.h"

namespace convoy::kernels {
namespace {

constexpr int kThreads = 256;

__global__ void __launch_bounds__(kThreads) dropout_kernel(const ApplyDropout<Bf16> args) {
  const int group = blockIdx.x * kThreads + threadIdx.x, row = group / (args.width / 8);
  if (row >= args.rows) return;
  const size_t at = 8 * static_cast<size_t>(group);
  Float8 x = load(args.input + at);
  const DropoutMask mask(args.dropout, row, group % (args.width / 8) * 8);
  for (int i = 0; i < 8; ++i) x[i] *= mask[i];
  store(args.output + at, x);
}

}  // namespace

void run(const ApplyDropout<Bf16>& args, Stream stream) {
  require(args.width % 8 == 0, "dropout");
  launch_kernel("dropout", dropout_kernel, {dim3(ceil_div(args.width / 8 * args.rows, kThreads)), kThreads}, stream,
                args);
}

}  // namespace convoy::kernels
