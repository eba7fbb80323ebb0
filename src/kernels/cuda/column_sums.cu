#include "kernels/column_sums.h"
#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/vectors.cuh"

namespace convoy::kernels {
namespace {

constexpr int kBlockRows = 32;

// A block takes 32 columns of one total.
__global__ void __launch_bounds__(kWarp* kBlockRows) sum_partials_kernel(const __grid_constant__ SumPartials args) {
  __shared__ float staged[kBlockRows][kWarp];
  const int column = blockIdx.x * kWarp + threadIdx.x, parts = column < args.width ? args.parts : 0;
  const float* partials = args.partials + size_t{blockIdx.y} * args.parts * args.width + column;
  float sum = 0;
  for (int part = threadIdx.y; part < parts; part += kBlockRows) {
    sum += partials[static_cast<size_t>(part) * args.width];
  }
  staged[threadIdx.y][threadIdx.x] = sum;
  __syncthreads();
  if (threadIdx.y != 0 || column >= args.width) return;
  for (int y = 1; y < kBlockRows; ++y) sum += staged[y][threadIdx.x];
  args.totals[blockIdx.y][column] += sum;
}

}  // namespace

void run(const SumPartials& args, Stream stream) {
  const int totals = args.totals[2] ? 3 : args.totals[1] ? 2 : 1;
  launch_kernel("column sum", sum_partials_kernel, {dim3(ceil_div(args.width, kWarp), totals), dim3(kWarp, kBlockRows)},
                stream, args);
}

}  // namespace convoy::kernels
