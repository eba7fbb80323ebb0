#include "simulation/runtime/streams.h"

#include <fmt/format.h>

#include <condition_variable>
#include <cstdlib>
#include <thread>
#include <vector>

#include "simulation/runtime/graphs.h"

struct CUevent_st {
  simulation::Queue::Marker marker;
  std::shared_ptr<simulation::Capture> capture;
};

namespace simulation {
namespace {

bool is_reached(const Queue::Marker& marker) { return !marker.queue || marker.queue->finished_count >= marker.count; }

// One thread runs all work: what the host waits for, and after a delay the rest, which another rank may be waiting for.
class Executor {
 public:
  Executor() {
    std::thread([this] { run(); }).detach();
    std::atexit([] {  // while LibTorch, which runs much of the work, still exists
      auto lock = lock_runtime();
      synchronize_device(lock);
    });
  }

  void wait_for(std::unique_lock<std::mutex>& lock, const Queue::Marker& marker) {
    if (is_reached(marker)) return;
    requests_.push_back(marker);
    changed_.notify_all();
    changed_.wait(lock, [&] { return is_reached(marker); });
  }

  CUstream_st default_stream;
  std::vector<CUstream_st*> streams{&default_stream};

 private:
  [[noreturn]] void run() {
    for (auto lock = lock_runtime();; changed_.notify_all()) {
      if (!changed_.wait_for(lock, std::chrono::milliseconds(50), [&] { return !requests_.empty(); })) {
        for (const CUstream_st* stream : streams)
          requests_.push_back({stream->queue, stream->queue->get_total_count()});
      }
      const Queue::Marker marker = requests_.front();
      requests_.pop_front();
      drain_queue(marker, [&](const Work& work) {
        lock.unlock();
        work();
        lock.lock();
      });
    }
  }

  std::deque<Queue::Marker> requests_;
  std::condition_variable changed_;
};

Executor& get_executor() {
  static auto* executor = new Executor;  // never destroyed: LibTorch calls the runtime until the process ends
  return *executor;
}

// CUDA's three special handles all stand for a default stream here.
CUstream_st& get_stream(cudaStream_t stream) {
  const bool is_default = stream == nullptr || stream == cudaStreamLegacy || stream == cudaStreamPerThread;
  return is_default ? get_executor().default_stream : *stream;
}

void check_event_is_not_captured(const CUevent_st& event, const char* call) {
  if (event.capture) report_violation(fmt::format("{} on an event that was recorded in a capture", call));
  check_allowed_during_capture(call);
}

}  // namespace

void drain_queue(const Queue::Marker& marker, const std::function<void(const Work&)>& run) {
  while (!is_reached(marker)) {
    const Queue::Operation& operation = marker.queue->pending.front();  // a deque keeps it in place
    drain_queue(operation.dependency, run);
    if (operation.work) run(operation.work);
    marker.queue->pending.pop_front();
    ++marker.queue->finished_count;
  }
}

void enqueue_work(cudaStream_t stream, Work work) {
  if (computes_values()) get_stream(stream).get_end().queue->pending.push_back({.work = std::move(work)});
}

void enqueue_launch(cudaStream_t stream, const char* name, Work work) {
  CUstream_st& target = get_stream(stream);
  if (&target == &get_executor().default_stream) report_violation(fmt::format("{} on the default stream", name));
  if (!target.capture && is_capturing_thread()) report_violation(fmt::format("{} escapes this thread's capture", name));
  if (!target.capture) ++get_statistics().launch_count;
  OperatorContext& context = get_operator_context();
  context.launched = true;
  const bool computes = computes_values() && !context.active;
  target.get_end().queue->pending.push_back({.work = computes ? std::move(work) : nullptr, .is_launch = true});
}

void synchronize_stream(std::unique_lock<std::mutex>& lock, cudaStream_t stream) {
  if (get_stream(stream).capture) report_violation("the host waits for a stream that is being captured");
  get_executor().wait_for(lock, get_stream(stream).get_end());
}

void synchronize_device(std::unique_lock<std::mutex>& lock) {
  for (const CUstream_st* stream : std::vector(get_executor().streams)) {
    get_executor().wait_for(lock, {stream->queue, stream->queue->get_total_count()});
  }
}

}  // namespace simulation

using namespace simulation;

extern "C" {

cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned flags, int /*priority*/) {
  if ((flags & cudaStreamNonBlocking) == 0) report_violation("a stream that synchronizes with the default stream");
  const auto lock = lock_runtime();
  return *stream = get_executor().streams.emplace_back(new CUstream_st), cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t /*stream*/) { return cudaSuccess; }

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  auto lock = lock_runtime();
  synchronize_stream(lock, stream);
  check_allowed_during_capture("cudaStreamSynchronize");
  return cudaSuccess;
}

cudaError_t cudaDeviceSynchronize() {
  auto lock = lock_runtime();
  if (is_any_capture_active()) report_violation("cudaDeviceSynchronize during a capture");
  synchronize_device(lock);
  return cudaSuccess;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned /*flags*/) {
  return *event = new CUevent_st, cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  const auto lock = lock_runtime();
  delete event;
  return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  const auto lock = lock_runtime();
  return *event = {get_stream(stream).get_end(), get_stream(stream).capture}, cudaSuccess;
}

cudaError_t cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream, unsigned /*flags*/) {
  return cudaEventRecord(event, stream);
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
  const auto lock = lock_runtime();
  check_event_is_not_captured(*event, "cudaEventQuery");
  return is_reached(event->marker) ? cudaSuccess : cudaErrorNotReady;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  auto lock = lock_runtime();
  check_event_is_not_captured(*event, "cudaEventSynchronize");
  get_executor().wait_for(lock, Queue::Marker(event->marker));
  return cudaSuccess;
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned /*flags*/) {
  const auto lock = lock_runtime();
  if (!event->marker.queue) return cudaSuccess;
  CUstream_st& waiting = get_stream(stream);
  if (waiting.capture && waiting.capture != event->capture) report_violation("a capture waits for work outside it");
  if (event->capture && !waiting.capture) join_capture(waiting, event->capture);
  waiting.get_end().queue->pending.push_back({.dependency = event->marker});
  return cudaSuccess;
}

}  // extern "C"
