// Copies rows of any element type between a padding-free batch, [rows, ...], and a padded one, [slots, longest, ...].
// Padding and spare rows get zeros.
#pragma once

#include "kernels/attention.h"

namespace convoy::kernels {

struct ConvertPadding {
  const std::byte* input;
  std::byte* output;
  Packing packing;
  int32_t longest;
  int32_t row_bytes;  // even
  bool pads;          // whether the output is the padded one

  CONVOY_HOST_DEVICE int64_t get_output_row_count() const {
    return pads ? int64_t{packing.slots} * longest : packing.rows;
  }

  // -1 for a row of zeros.
  CONVOY_HOST_DEVICE int64_t find_input_row(int64_t output_row) const {
    if (pads) {
      const int64_t slot = output_row / longest, row = packing.offsets[slot] + output_row % longest;
      return row < packing.offsets[slot + 1] ? row : -1;
    }
    const int64_t slot = packing.sentence[output_row];
    return slot < 0 ? -1 : slot * longest + output_row - packing.offsets[slot];
  }
};

void run(const ConvertPadding& args);
void run(const ConvertPadding& args, Stream stream);

}  // namespace convoy::kernels
