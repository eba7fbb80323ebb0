// A task is a few dozen dependent loads, so each gets one thread.
#include "kernels/ceil_div.h"
#include "kernels/cuda/launch.cuh"
#include "kernels/search.h"

namespace convoy::kernels {
namespace {

template <class Arguments>
__global__ void search_kernel(const Arguments args) {
  const int task = blockIdx.x * blockDim.x + threadIdx.x;
  if (task < args.task_count) run_task(args, task);
}

}  // namespace

void run(const AppendTokens& args, Stream stream) {
  constexpr int kThreads = 64;
  launch_kernel("search", search_kernel<AppendTokens>, {dim3(ceil_div(args.task_count, kThreads)), kThreads}, stream,
                args);
}

// Sentences take different branches, so they do not share a warp.
void run(const AdvanceBeam& args, Stream stream) {
  launch_kernel("search", search_kernel<AdvanceBeam>, {dim3(args.task_count), 1}, stream, args);
}

}  // namespace convoy::kernels
