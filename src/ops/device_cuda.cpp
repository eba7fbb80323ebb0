#include <ATen/cuda/CUDAContextLight.h>
#include <ATen/cuda/CUDAEvent.h>
#include <ATen/cuda/CUDAGraph.h>
#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAGuard.h>
#include <c10/cuda/CUDAStream.h>
#include <c10/util/ScopeExit.h>

#include <array>
#include <deque>

#include "ops/device.h"

namespace convoy::ops {
namespace {

namespace allocator = c10::cuda::CUDACachingAllocator;

struct LaneResources {
  c10::cuda::CUDAStream stream = c10::cuda::getStreamFromPool(/*isHighPriority=*/true);  // above the gradient streams
  at::cuda::MempoolId_t graph_pool = at::cuda::graph_pool_handle();                      // kept until the process ends
  int64_t reserved_graph_bytes = 0;
};

thread_local LaneResources* current_lane = nullptr;

struct GradientWork {
  std::function<void()> work;
  at::cuda::CUDAEvent finished;
};

// For each GradientStream, what no other stream has waited for yet, oldest first.
std::array<std::deque<GradientWork>, 2> pending_gradient_work;

void wait_for_oldest(std::deque<GradientWork>& pending, size_t remaining_count) {
  if (pending.size() <= remaining_count) return;
  const auto end = pending.end() - static_cast<ptrdiff_t>(remaining_count);
  std::prev(end)->finished.block(c10::cuda::getCurrentCUDAStream());
  pending.erase(pending.begin(), end);
}

// 0 if `stream` is not being captured.
uint64_t get_capture_id(cudaStream_t stream) {
  cudaStreamCaptureStatus status{};
  unsigned long long id = 0;
  C10_CUDA_CHECK(cudaStreamGetCaptureInfo(stream, &status, &id));
  return status == cudaStreamCaptureStatusActive ? id : 0;
}

int64_t get_reserved_bytes(at::Device device) {
  return allocator::getDeviceStats(device.index()).reserved_bytes[0].current;
}

}  // namespace

kernels::Stream current_stream(at::Device device) {
  return device.is_cuda() ? c10::cuda::getCurrentCUDAStream(device.index()).stream() : nullptr;
}

void enter_lane(at::Device device, Lane lane) {
  if (!device.is_cuda()) return;
  c10::cuda::set_device(device.index());
  static std::array<LaneResources, 3> lanes;
  current_lane = &lanes.at(static_cast<size_t>(lane));
  c10::cuda::setCurrentCUDAStream(current_lane->stream);
}

void synchronize(at::Device device) {
  if (device.is_cuda()) c10::cuda::getCurrentCUDAStream(device.index()).synchronize();
}

void enqueue_gradient_work(at::Device device, GradientStream stream, std::function<void()> work) {
  if (!device.is_cuda()) return work();
  static const std::array streams{c10::cuda::getStreamFromPool(), c10::cuda::getStreamFromPool()};
  const c10::cuda::CUDAStream& gradient_stream = streams.at(static_cast<size_t>(stream));
  if (c10::cuda::getCurrentCUDAStream() == gradient_stream) return work();

  // Pending work holds activations and their gradients, so its count is bounded.
  constexpr size_t kMaxPendingCount = 6;
  auto& pending = pending_gradient_work.at(static_cast<size_t>(stream));
  wait_for_oldest(pending, kMaxPendingCount - 1);
  at::cuda::CUDAEvent inputs_ready;
  inputs_ready.record();
  inputs_ready.block(gradient_stream);
  const c10::cuda::CUDAStreamGuard guard(gradient_stream);
  work();
  pending.emplace_back(std::move(work)).finished.record();
}

void wait_for_gradient_work(at::Device device) {
  if (!device.is_cuda()) return;
  for (auto& pending : pending_gradient_work) wait_for_oldest(pending, 0);
}

// LibTorch's CUDAGraph is not used: it shares its random generator's state between threads, without a lock.
std::function<void()> capture_graph(at::Device device, std::function<void()> work) {
  if (!device.is_cuda()) return work;
  TORCH_INTERNAL_ASSERT(current_lane != nullptr, "capture_graph needs enter_lane first");
  cudaStream_t stream = current_lane->stream;
  cudaGraph_t graph = nullptr;
  const auto destroy_graph = c10::make_scope_exit([&] {
    if (graph != nullptr) cudaGraphDestroy(graph);
  });
  {
    C10_CUDA_CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
    allocator::beginAllocateToPool(
        device.index(), current_lane->graph_pool,
        [id = get_capture_id(stream)](cudaStream_t other) { return get_capture_id(other) == id; });
    const auto end_capture = c10::make_scope_exit([&] {
      allocator::endAllocateToPool(device.index(), current_lane->graph_pool);
      cudaStreamEndCapture(stream, &graph);
    });
    work();
  }
  C10_CUDA_CHECK(cudaGetLastError());
  cudaGraphExec_t executable = nullptr;
  C10_CUDA_CHECK(cudaGraphInstantiateWithFlags(&executable, graph, cudaGraphInstantiateFlagUseNodePriority));
  return [owner = std::shared_ptr<CUgraphExec_st>(executable, cudaGraphExecDestroy), stream] {
    C10_CUDA_CHECK(cudaGraphLaunch(owner.get(), stream));
  };
}

void reserve_graph_memory(at::Device device, int64_t byte_count) {
  if (!device.is_cuda() || byte_count <= current_lane->reserved_graph_bytes) return;
  current_lane->reserved_graph_bytes = byte_count;
  capture_graph(device, [&] { at::empty({byte_count}, at::dtype(at::kByte).device(device)); });
}

void limit_queued_work(at::Device device) {
  if (!device.is_cuda()) return;
  thread_local std::array<at::cuda::CUDAEvent, 8> finished;
  thread_local size_t call_count = 0;
  at::cuda::CUDAEvent& event = finished[call_count++ % finished.size()];
  event.synchronize();
  event.record();
}

std::optional<int64_t> measure_gpu_memory(at::Device device, int64_t spare_bytes, const std::function<void()>& work) {
  allocator::emptyCache();
  const int64_t bytes_before = get_reserved_bytes(device);
  std::optional<int64_t> byte_count;
  try {
    work();
    synchronize(device);
    size_t free = 0, total = 0;
    C10_CUDA_CHECK(cudaMemGetInfo(&free, &total));  // the allocator still holds all that the work needed
    if (free > static_cast<size_t>(spare_bytes) + total / 8) byte_count = get_reserved_bytes(device) - bytes_before;
  } catch (const c10::OutOfMemoryError&) {
    wait_for_gradient_work(device);
  }
  allocator::emptyCache();
  allocator::resetPeakStats(device.index());
  return byte_count;
}

int64_t get_total_gpu_bytes(at::Device device) {
  return device.is_cuda() ? static_cast<int64_t>(at::cuda::getDeviceProperties(device.index())->totalGlobalMem) : 0;
}

int64_t peak_gpu_bytes(at::Device device) {
  return device.is_cuda() ? allocator::getDeviceStats(device.index()).reserved_bytes[0].peak : 0;
}

}  // namespace convoy::ops
