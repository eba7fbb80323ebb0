// A block sums a strip of 256 columns over its part of the rows.
#include "kernels/bias_gradient.h"
#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/reduce.cuh"

namespace convoy::kernels {
namespace {

constexpr int kStrip = 8 * kWarp, kBlockRows = 8, kThreads = kWarp * kBlockRows;

template <bool kRelu>
__global__ void __launch_bounds__(kThreads) bias_gradient_kernel(const BiasGradient<Bf16> args) {
  // Rows are loaded several at a time by hand: the compiler cannot move loads past the stores in place.
  constexpr int kInFlight = kRelu ? 2 : 4;
  const int strip = blockIdx.x * kStrip, column = strip + 8 * threadIdx.x, part = blockIdx.y;
  const int rows = column < args.width ? args.rows : 0, row_step = gridDim.y * kBlockRows;
  const auto at = [&](int row) { return static_cast<size_t>(row) * args.width + column; };
  Float8 sum{};
  for (int first = part * kBlockRows + threadIdx.y; first < rows; first += kInFlight * row_step) {
    Packed8 d_output[kInFlight], output[kInFlight];
#pragma unroll
    for (int k = 0; k < kInFlight; ++k) {
      const int row = first + k * row_step;
      d_output[k] = row < rows ? load_packed(args.d_output + at(row)) : Packed8{};
      output[k] = kRelu && row < rows ? load_packed(args.relu_output + at(row)) : Packed8{};
    }
#pragma unroll
    for (int k = 0; k < kInFlight; ++k) {
      const int row = first + k * row_step;
      Float8 gradient = unpack(d_output[k]);
      if (kRelu && row < rows) {
        const Float8 activation = unpack(output[k]);
        for (int i = 0; i < 8; ++i) gradient[i] = activation[i] > 0 ? gradient[i] : 0.0f;
        store(args.d_output + at(row), gradient);
      }
      sum += gradient;
    }
  }
  float* partials = args.partials + static_cast<size_t>(part) * args.width;
  store_column_sums<kThreads>(partials + strip, args.width - strip, sum);
}

}  // namespace

void run(const BiasGradient<Bf16>& args, Stream stream) {
  require(args.width % 8 == 0, "bias gradient");
  const auto kernel = args.relu_output ? bias_gradient_kernel<true> : bias_gradient_kernel<false>;
  launch_kernel("bias gradient", kernel, {dim3(ceil_div(args.width, kStrip), args.parts), dim3(kWarp, kBlockRows)},
                stream, args);
}

}  // namespace convoy::kernels
