#include "ops/device.h"

namespace convoy::ops {

kernels::Stream current_stream(at::Device /*device*/) { return nullptr; }

void enter_lane(at::Device /*device*/, Lane /*lane*/) {}

void synchronize(at::Device /*device*/) {}

// NOLINTNEXTLINE(performance-unnecessary-value-param): the CUDA build keeps it
void enqueue_gradient_work(at::Device /*device*/, GradientStream /*stream*/, std::function<void()> work) { work(); }

void wait_for_gradient_work(at::Device /*device*/) {}

std::function<void()> capture_graph(at::Device /*device*/, std::function<void()> work) { return work; }

void reserve_graph_memory(at::Device /*device*/, int64_t /*byte_count*/) {}

void limit_queued_work(at::Device /*device*/) {}

std::optional<int64_t> measure_gpu_memory(at::Device /*device*/, int64_t /*spare_bytes*/,
                                          const std::function<void()>& /*work*/) {
  return std::nullopt;
}

int64_t get_total_gpu_bytes(at::Device /*device*/) { return 0; }

int64_t peak_gpu_bytes(at::Device /*device*/) { return 0; }

}  // namespace convoy::ops
