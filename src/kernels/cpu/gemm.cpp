#include "kernels/gemm.h"

#include <optional>

#include "kernels/cpu/multiply.h"
#include "kernels/cpu/simd.h"

namespace convoy::kernels {
namespace {

CONVOY_SIMD void finish_row(float* row, const float* bias, bool relu, int width) {
  for (int i = 0; i < width; ++i) {
    const float value = bias != nullptr ? row[i] + bias[i] : row[i];
    row[i] = relu && value < 0 ? 0 : value;
  }
}

void multiply_by_best_method(const Gemm<float>& args) {
  Operand a{args.a.data, args.a.stride, args.a_transposed}, b{args.b.data, args.b.stride, args.b_transposed};
  const bool adds = args.total.data != nullptr;
  const Strided<float> result = adds ? args.total : args.output;
  const View<float> c{result.data, result.stride};
  const int m = args.m, n = args.n, k = args.k;

  constexpr int kFewestUses = 64;  // of each value, to repay copying it
  const bool repays_copies = std::min(m, n) >= kFewestUses;
  if (repays_copies && k >= kFewestUses) {
    if (is_sparse(a, m, k, n)) return multiply_sparse(a, b, c, m, n, k, adds);
    if (is_sparse(b, k, n, m)) return multiply_sparse(b.flipped(), a.flipped(), c.flipped(), n, m, k, adds);
  }
  if (suits_winograd(m, n, k)) return multiply_winograd(a, b, c, m, n, k, adds);
  std::optional<Staggered> a_copy, b_copy;
  if (repays_copies && is_narrow(m, n)) {
    if (a.transposed && crowds_the_cache(a.stride)) a = a_copy.emplace(a.flipped(), k, m).operand().flipped();
    if (!b.transposed && crowds_the_cache(b.stride)) b = b_copy.emplace(b, k, n).operand();
  }
  multiply(a, b, c.data, c.stride, m, n, k, 1, adds ? 1 : 0);
}

}  // namespace

void run(const Gemm<float>& args) {
  multiply_by_best_method(args);
  const Strided<float> c = args.output;
  if (args.bias == nullptr && !args.relu) return;
#pragma omp parallel for if (int64_t{args.m} * args.n > kWorthThreads)
  for (int row = 0; row < args.m; ++row) finish_row(row_of(c.data, row, c.stride), args.bias, args.relu, args.n);
}

}  // namespace convoy::kernels
