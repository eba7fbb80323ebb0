// The rules of stream capture, from CUDA's programming guide. All these functions need the runtime's lock.
#pragma once

#include "simulation/runtime/streams.h"

namespace simulation {

bool is_any_capture_active();
bool is_capturing_thread();

// For the calls that CUDA names potentially unsafe, such as cudaMalloc.
void check_allowed_during_capture(const char* call);

// A stream joins a capture by waiting for one of its events.
void join_capture(CUstream_st& stream, const std::shared_ptr<Capture>& capture);

// The graph that `stream` is being captured into holds `token` for as long as it exists.
void attach_to_graph(const CUstream_st& stream, std::shared_ptr<void> token);

}  // namespace simulation
