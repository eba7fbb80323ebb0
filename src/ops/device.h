// Streams, graphs and memory. device_cuda.cpp has them; on CPUs, and in device_absent.cpp, work simply runs when
// called.
#pragma once

#include <functional>
#include <optional>

#include "kernels/common.h"
#include "ops/tensor.h"

namespace convoy::ops {

// Null on CPUs.
kernels::Stream current_stream(at::Device device);

// Each kind of thread has a stream of its own, so that none waits for another or strays into its capture.
enum class Lane : std::uint8_t { kMain, kSaving, kEvaluating };
void enter_lane(at::Device device, Lane lane);

// Waits for this thread's stream.
void synchronize(at::Device device);

// Only the optimizer needs parameters' gradients, so they are computed beside the backward pass. Each parameter keeps
// to one stream, so its sums have a fixed order.
enum class GradientStream : std::uint8_t { kMatrices, kVectors };

// Runs `work` on `stream`, after all that this thread has queued so far. It keeps `work`, and so the tensors that it
// holds, until the caller's stream has waited for it. Only one thread at a time may compute gradients.
void enqueue_gradient_work(at::Device device, GradientStream stream, std::function<void()> work);
// Makes this thread's stream wait for all gradient work.
void wait_for_gradient_work(at::Device device);

// Records `work` as a CUDA graph without running it, and returns a function that queues the graph; on CPUs, `work`
// itself. A lane's graphs share one memory pool, so the tensors that `work` makes must not outlive it.
std::function<void()> capture_graph(at::Device device, std::function<void()> work);

// Gives this lane's pool one block that graphs of every shape can divide. Otherwise each larger shape would add blocks
// of its own, and memory use would grow throughout a run. It does nothing if the pool has such a block already.
void reserve_graph_memory(at::Device device, int64_t byte_count);

// Call it after queuing each piece of work. It waits until the device is at most a few pieces behind.
void limit_queued_work(at::Device device);

// The GPU memory that `work` needs in bytes, or nothing if that would not leave `spare_bytes` and a margin free.
std::optional<int64_t> measure_gpu_memory(at::Device device, int64_t spare_bytes, const std::function<void()>& work);
// Both are 0 on CPUs.
int64_t get_total_gpu_bytes(at::Device device);
int64_t peak_gpu_bytes(at::Device device);

}  // namespace convoy::ops
