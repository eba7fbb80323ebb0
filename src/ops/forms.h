// Each op has two forms. Its kernels serve fp32 on CPUs and bf16 on GPUs. Its plain LibTorch form serves everything
// else, and is the reference that the kernels are tested against.
#pragma once

#include <array>
#include <cstdint>

#include "ops/tensor.h"

namespace convoy::ops {

enum class Op : std::uint8_t {
  kLinear,
  kEmbedding,
  kDropout,
  kAddNorm,
  kLstm,
  kAttention,
  kHistory,
  kLoss,
  kAdam,
  kBestTokens
};

constexpr std::array kOpNames = {"linear",    "embedding",         "dropout", "add-norm", "LSTM",
                                 "attention", "history attention", "loss",    "Adam",     "best tokens"};

inline const char* name_of(Op op) { return kOpNames.at(static_cast<size_t>(op)); }

// A set of ops.
using OpSet = uint32_t;
constexpr OpSet only(Op op) { return OpSet{1} << static_cast<int>(op); }

at::ScalarType kernel_precision(at::Device device);

// Whether `op` runs as kernels on tensors like `x`. `gpu_needs` is null if a GPU's kernel serves this shape, and
// otherwise says what it would need, for the log.
bool uses_kernel(Op op, const Tensor& x, const char* gpu_needs = nullptr);

// Logs that `op` is off its fast path, and why. It does so once for each op.
void report_slow_path(Op op, const char* gpu_needs);

inline const char* unless_aligned(int64_t width) { return width % 8 == 0 ? nullptr : "widths that are multiples of 8"; }

// For the whole process, which has one device.
void disable_kernels(OpSet ops);

}  // namespace convoy::ops
