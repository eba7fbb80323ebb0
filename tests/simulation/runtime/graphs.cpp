#include "simulation/runtime/graphs.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <thread>
#include <vector>

struct CUgraph_st {
  std::shared_ptr<std::vector<simulation::Work>> work = std::make_shared<std::vector<simulation::Work>>();
  std::vector<std::shared_ptr<void>> tokens;
};

struct CUgraphExec_st : CUgraph_st {};

namespace simulation {

struct Capture {
  int64_t id;
  cudaStreamCaptureMode mode;
  std::thread::id thread = std::this_thread::get_id();
  std::vector<CUstream_st*> streams;  // the first began it
  CUgraph_st graph;
};

namespace {

thread_local cudaStreamCaptureMode thread_mode = cudaStreamCaptureModeGlobal;

std::set<std::shared_ptr<Capture>>& get_active_captures() {
  static auto* captures = new std::set<std::shared_ptr<Capture>>;
  return *captures;
}

bool is_on_this_thread(const std::shared_ptr<Capture>& capture) {
  return capture->thread == std::this_thread::get_id();
}

}  // namespace

bool is_any_capture_active() { return !get_active_captures().empty(); }

bool is_capturing_thread() { return std::ranges::any_of(get_active_captures(), is_on_this_thread); }

// As cudaThreadExchangeStreamCaptureMode's documentation has it.
void check_allowed_during_capture(const char* call) {
  if (thread_mode == cudaStreamCaptureModeRelaxed) return;
  for (const auto& capture : get_active_captures()) {
    const bool forbids = is_on_this_thread(capture)
                             ? capture->mode != cudaStreamCaptureModeRelaxed
                             : capture->mode == cudaStreamCaptureModeGlobal && thread_mode == capture->mode;
    if (forbids) report_violation(fmt::format("{} during a capture", call));
  }
}

void join_capture(CUstream_st& stream, const std::shared_ptr<Capture>& capture) {
  if (!get_active_captures().contains(capture)) report_violation("a stream waits for a capture that has ended");
  stream.capture = capture;
  stream.captured_queue = std::make_shared<Queue>();
  capture->streams.push_back(&stream);
}

void attach_to_graph(const CUstream_st& stream, std::shared_ptr<void> token) {
  stream.capture->graph.tokens.push_back(std::move(token));
}

}  // namespace simulation

using namespace simulation;

extern "C" {

cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) {
  return std::swap(*mode, thread_mode), cudaSuccess;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode) {
  const auto lock = lock_runtime();
  if (stream == nullptr || stream->capture) report_violation("this stream cannot begin a capture");
  const auto capture = std::make_shared<Capture>(Capture{.id = ++get_statistics().capture_count, .mode = mode});
  get_active_captures().insert(capture);
  join_capture(*stream, capture);
  return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  const auto lock = lock_runtime();
  const std::shared_ptr<Capture> capture = stream->capture;
  if (!capture || capture->streams[0] != stream || !is_on_this_thread(capture)) {
    report_violation("a capture ends on a stream or thread that did not begin it");
  }
  drain_queue(stream->get_end(), [&](const Work& work) { capture->graph.work->push_back(work); });
  bool is_joined = true;
  for (CUstream_st* member : capture->streams) {
    is_joined = is_joined && std::ranges::none_of(member->captured_queue->pending, &Queue::Operation::is_launch);
    member->capture = nullptr;
    member->captured_queue = nullptr;
  }
  get_active_captures().erase(capture);
  // An exception leaves any capture unfinished, and its own message is the one to report.
  if (!is_joined && std::uncaught_exceptions() == 0) report_violation("a capture ends with work that is not joined");
  return *graph = new CUgraph_st(std::move(capture->graph)), cudaSuccess;
}

cudaError_t cudaStreamGetCaptureInfo(cudaStream_t stream, cudaStreamCaptureStatus* status, unsigned long long* id,
                                     cudaGraph_t* /*graph*/, const cudaGraphNode_t** /*dependencies*/,
                                     const cudaGraphEdgeData** /*edges*/, size_t* /*dependency_count*/) {
  const auto lock = lock_runtime();
  const bool is_active = stream != nullptr && stream->capture;
  if (is_active && id != nullptr) *id = stream->capture->id;
  return *status = is_active ? cudaStreamCaptureStatusActive : cudaStreamCaptureStatusNone, cudaSuccess;
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* status) {
  return cudaStreamGetCaptureInfo(stream, status);
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* executable, cudaGraph_t graph,
                                          unsigned long long /*flags*/) {
  const auto lock = lock_runtime();
  Statistics& statistics = get_statistics();
  statistics.peak_graph_count = std::max(statistics.peak_graph_count, ++statistics.graph_count);
  return *executable = new CUgraphExec_st{*graph}, cudaSuccess;
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  delete graph;
  return cudaSuccess;
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) {
  const auto lock = lock_runtime();
  --get_statistics().graph_count;
  delete executable;
  return cudaSuccess;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
  const auto lock = lock_runtime();
  Statistics& statistics = get_statistics();
  statistics.last_replay_bytes = statistics.peak_bytes;
  ++statistics.graph_launch_count;
  enqueue_launch(stream, "a graph", [all_work = executable->work] {
    for (const Work& work : *all_work) work();
  });
  return cudaSuccess;
}

}  // extern "C"
