#include "kernels/padding.h"

#include "kernels/cpu/simd.h"

namespace convoy::kernels {

void run(const ConvertPadding& args) {
  const int64_t row_count = args.get_output_row_count();
#pragma omp parallel for if (row_count * args.row_bytes > 16 * kWorthThreads)
  for (int64_t row = 0; row < row_count; ++row) {
    std::byte* output = row_of(args.output, row, args.row_bytes);
    if (const int64_t input_row = args.find_input_row(row); input_row >= 0) {
      std::copy_n(row_of(args.input, input_row, args.row_bytes), args.row_bytes, output);
    } else {
      std::fill_n(output, args.row_bytes, std::byte{0});
    }
  }
}

}  // namespace convoy::kernels
