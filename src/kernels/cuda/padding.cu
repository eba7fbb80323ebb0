// A warp copies a row, in the widest words that its size and alignment allow.
#include "kernels/cuda/launch.cuh"
#include "kernels/padding.h"

namespace convoy::kernels {
namespace {

constexpr int kLanes = 32, kBlockRows = 8;

template <class Word>
__global__ void padding_kernel(const ConvertPadding args) {
  const int64_t row = int64_t{blockIdx.x} * kBlockRows + threadIdx.y;
  if (row >= args.get_output_row_count()) return;
  const int64_t input_row = args.find_input_row(row), word_count = args.row_bytes / sizeof(Word);
  for (int i = threadIdx.x; i < word_count; i += kLanes) {
    reinterpret_cast<Word*>(args.output)[row * word_count + i] =
        input_row < 0 ? Word{} : reinterpret_cast<const Word*>(args.input)[input_row * word_count + i];
  }
}

}  // namespace

void run(const ConvertPadding& args, Stream stream) {
  require(args.row_bytes % 2 == 0, "padding");
  const uintptr_t alignment =
      reinterpret_cast<uintptr_t>(args.input) | reinterpret_cast<uintptr_t>(args.output) | args.row_bytes;
  const auto kernel = alignment % sizeof(uint4) == 0 ? padding_kernel<uint4> : padding_kernel<uint16_t>;
  const dim3 grid((args.get_output_row_count() + kBlockRows - 1) / kBlockRows);
  launch_kernel("padding", kernel, {grid, dim3(kLanes, kBlockRows)}, stream, args);
}

}  // namespace convoy::kernels
