// Streams, events and graphs. Work runs as late as its dependencies allow, in graphs too, so a missing dependency or a
// tensor that is freed too early gives wrong values. All these functions need the runtime's lock.
#pragma once

#include <deque>
#include <memory>

#include "simulation/runtime/device.h"

namespace simulation {

// The operations of one stream, or of its part of one capture.
struct Queue {
  // The point after a queue's first `count` operations.
  struct Marker {
    std::shared_ptr<Queue> queue;
    int64_t count = 0;
  };
  struct Operation {
    Work work;
    Marker dependency;
    bool is_launch = false;
  };

  std::deque<Operation> pending;
  int64_t finished_count = 0;

  int64_t get_total_count() const { return finished_count + std::ssize(pending); }
};

// Removes the operations up to `marker` and those that they depend on, and gives each to `run` in a valid order.
void drain_queue(const Queue::Marker& marker, const std::function<void(const Work&)>& run);

struct Capture;

// Queues or captures `work`. A launch is counted, and checked against the rules of capture.
void enqueue_launch(cudaStream_t stream, const char* name, Work work);
void enqueue_work(cudaStream_t stream, Work work);

void synchronize_stream(std::unique_lock<std::mutex>& lock, cudaStream_t stream);
void synchronize_device(std::unique_lock<std::mutex>& lock);

}  // namespace simulation

struct CUstream_st {
  std::shared_ptr<simulation::Queue> queue = std::make_shared<simulation::Queue>();
  // Both are null unless the stream is being captured.
  std::shared_ptr<simulation::Capture> capture;
  std::shared_ptr<simulation::Queue> captured_queue;

  simulation::Queue::Marker get_end() const {
    const auto& current = capture ? captured_queue : queue;
    return {current, current->get_total_count()};
  }
};
