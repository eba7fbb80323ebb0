#include "kernels/bias_gradient.h"

#include <omp.h>

#include "kernels/cpu/simd.h"

namespace convoy::kernels {
namespace {

CONVOY_SIMD void sum_columns(const BiasGradient<float>& args, int first, int last) {
  for (int row = 0; row < args.rows; ++row) {
    float* gradient = row_of(args.d_output, row, args.width);
    if (args.relu_output != nullptr) {
      const float* output = row_of(args.relu_output, row, args.width);
      for (int i = first; i < last; ++i) gradient[i] = output[i] > 0 ? gradient[i] : 0;
    }
    for (int i = first; i < last; ++i) args.d_bias[i] += gradient[i];
  }
}

}  // namespace

void run(const BiasGradient<float>& args) {
#pragma omp parallel if (int64_t{args.rows} * args.width > kWorthThreads)
  {
    const int strip = (args.width / omp_get_num_threads() + 16) / 16 * 16, first = omp_get_thread_num() * strip;
    sum_columns(args, first, std::min(first + strip, args.width));
  }
}

}  // namespace convoy::kernels
