#include "kernels/cpu/simd.h"

namespace convoy::kernels {

// DropoutMask, with the Philox calls of many columns side by side.
CONVOY_SIMD void drop_row(const Dropout& dropout, int row, float* values, int width) {
  if (dropout.threshold == 0) return;
  constexpr int kGroups = 16, kColumns = 8 * kGroups;
  const auto key = static_cast<uint32_t>(dropout.keys[row]), update = static_cast<uint32_t>(*dropout.update);
  const float scale = DropoutMask::kLevels / (DropoutMask::kLevels - static_cast<float>(dropout.threshold));
  for (int first = 0; first < width; first += kColumns) {
    uint32_t words[4 * kGroups];
    for (int group = 0; group < kGroups; ++group) {
      const Bits128 bits =
          philox(dropout.seed, {{static_cast<uint32_t>(first / 8 + group), key, dropout.site, update}});
      for (int i = 0; i < 4; ++i) words[4 * group + i] = bits.word[i];
    }
    uint16_t draws[kColumns];
    __builtin_memcpy(draws, words, sizeof draws);
    const int count = width - first < kColumns ? width - first : kColumns;
    for (int i = 0; i < count; ++i) values[first + i] *= draws[i] >= dropout.threshold ? scale : 0.0F;
  }
}

void run(const ApplyDropout<float>& args) {
#pragma omp parallel for if (int64_t{args.rows} * args.width > kWorthThreads)
  for (int row = 0; row < args.rows; ++row) {
    float* output = row_of(args.output, row, args.width);
    std::copy_n(row_of(args.input, row, args.width), args.width, output);
    drop_row(args.dropout, row, output, args.width);
  }
}

}  // namespace convoy::kernels
