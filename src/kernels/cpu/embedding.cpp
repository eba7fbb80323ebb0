#include "kernels/embedding.h"

#include <vector>

#include "kernels/cpu/simd.h"

namespace convoy::kernels {

void run(const EmbeddingForward<float>& args) {
  const int width = args.width;
#pragma omp parallel for if (int64_t{args.rows} * width > kWorthThreads)
  for (int row = 0; row < args.rows; ++row) {
    float* output = row_of(args.output, row, width);
    std::fill_n(output, width, 0.0F);
    if (args.tokens[row] < 0) continue;
    if (args.position_table != nullptr) {
      std::copy_n(row_of(args.position_table, args.positions[row], width), width, output);
    }
    const float* word = row_of(args.table, args.tokens[row], width);
    for (int i = 0; i < width; ++i) output[i] += word[i] * args.scale;
    drop_row(args.dropout, row, output, width);
  }
}

void run(const EmbeddingBackward<float>& args) {
  const int width = args.width;
  const auto token_at = [&](int rank) { return rank >= 0 && rank < args.rows ? args.tokens[args.order[rank]] : -1; };
#pragma omp parallel if (int64_t{args.rows} * width > kWorthThreads)
  {
    std::vector<float> gradient(width);
#pragma omp for schedule(dynamic, 64)
    for (int first = 0; first < args.rows; ++first) {
      // Whoever finds the start of a run of one token adds all of it, so a row of the table has one writer.
      const int token = token_at(first);
      if (token < 0 || token_at(first - 1) == token) continue;
      float* total = row_of(args.d_table, token, width);
      for (int rank = first; token_at(rank) == token; ++rank) {
        std::copy_n(row_of(args.d_output, args.order[rank], width), width, gradient.data());
        drop_row(args.dropout, args.order[rank], gradient.data(), width);
        for (int i = 0; i < width; ++i) total[i] += gradient[i] * args.scale;
      }
    }
  }
}

}  // namespace convoy::kernels
