#pragma once

#include <memory>
#include <span>

#include "launch/device.h"

struct CUstream_st;

namespace convoy {

// Sums arrays across the ranks, in place: through NCCL on GPUs, and through MPI on CPUs, where streams are null.
class Reducer {
 public:
  virtual ~Reducer() = default;

  // Sums `values` once the work now queued on `producer` is done.
  virtual void start(std::span<float> values, CUstream_st* producer) = 0;
  // Makes later work on `consumer` wait for all the sums.
  virtual void finish(CUstream_st* consumer) = 0;
};

std::unique_ptr<Reducer> make_reducer(const World& world, const Placement& placement);

}  // namespace convoy
