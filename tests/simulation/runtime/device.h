// The software GPU: a replacement for the CUDA runtime, cuBLAS and NCCL that is linked into test programs. LibTorch's
// real CUDA host code and allocator run on it. This header has what its parts share.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>
#include <functional>
#include <mutex>
#include <string>

namespace simulation {

// The GPU that CONVOY_SIMULATE_GPU names. CONVOY_SIMULATE_MEMORY_MB overrides its memory.
const cudaDeviceProp& get_properties();

// False under CONVOY_SIMULATE_VALUES=0: no work then runs and every result reads as zero, so any size takes seconds.
bool computes_values();

// Guards all state of the runtime. It is not held while work runs.
std::unique_lock<std::mutex> lock_runtime();

// Sets this thread's last error, and returns it.
cudaError_t set_error(cudaError_t error);

// For a call that CUDA's rules forbid, or that would race on a real GPU. It prints `message` and exits.
constexpr int kViolationStatus = 70;
[[noreturn]] void report_violation(const std::string& message);

// Written as JSON at exit, to the file that CONVOY_SIMULATE_STATISTICS names. The runtime's lock guards them.
struct Statistics {
  int64_t launch_count = 0;        // of kernels, copies and graphs, from the host
  int64_t graph_launch_count = 0;  // among those
  int64_t capture_count = 0, graph_count = 0, peak_graph_count = 0;
  int64_t allocated_bytes = 0, peak_bytes = 0;
  int64_t dry_step_bytes = 0;     // the peak before the first update is captured
  int64_t last_replay_bytes = 0;  // the peak when the last one is
};
Statistics& get_statistics();

// What a kernel or copy does to memory. It is empty if there is nothing to compute.
using Work = std::function<void()>;

// The LibTorch operator that this thread is running, whose own launches compute nothing: see torch_operators.cpp.
struct OperatorContext {
  bool active = false;
  bool launched = false;
};
OperatorContext& get_operator_context();

}  // namespace simulation
