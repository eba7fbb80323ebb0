#include "kernels/best_tokens.h"

#include <cmath>

#include "kernels/cpu/simd.h"

namespace convoy::kernels {
namespace {

CONVOY_SIMD void one_row(const BestTokens<float>& args, int row) {
  const float* x = row_of(args.logits, row, args.stride);
  int64_t* tokens = row_of(args.tokens, row, args.count);
  float* best = row_of(args.log_probabilities, row, args.count);
  const int size = args.vocabulary, last = args.count - 1;
  std::fill_n(tokens, args.count, 0);
  std::fill_n(best, args.count, -INFINITY);

  // Most blocks have nothing that beats the worst so far, which one vectorised look shows.
  constexpr int kBlock = 256;
  float max = -FLT_MAX;
  for (int first = 0; first < size; first += kBlock) {
    const int end = std::min(first + kBlock, size);
    const float block_max = max_of(x + first, end - first);
    max = std::max(max, block_max);
    for (int token = first; block_max > best[last] && token < end; ++token) {
      if (!(x[token] > best[last]) || (args.kinds[token] & args.bans[row]) != 0) continue;
      int place = last;
      for (; place > 0 && x[token] > best[place - 1]; --place) {
        best[place] = best[place - 1];
        tokens[place] = tokens[place - 1];
      }
      best[place] = x[token];
      tokens[place] = token;
    }
  }
  if (args.normalised) return;
  const float log_sum = max + std::log(sum_of(size, [=](int i) { return fast_exp(x[i] - max); }));
  for (int place = 0; place <= last; ++place) best[place] -= log_sum;
}

}  // namespace

void run(const BestTokens<float>& args) {
#pragma omp parallel for if (int64_t{args.rows} * args.vocabulary > kWorthThreads)
  for (int row = 0; row < args.rows; ++row) one_row(args, row);
}

}  // namespace convoy::kernels
