// A GPU's threads, played on one CPU thread for each block. A thread runs until it meets a barrier, and barriers are
// the only place where threads take turns. So this shows wrong arithmetic and indices, and missing barriers or waits,
// but nothing of memory ordering between blocks, or of speed.
#pragma once

#include <vector_types.h>

#include <array>
#include <cstddef>
#include <functional>

namespace simulation {

constexpr int kLanes = 32;

struct Configuration {
  dim3 grid, block;
  size_t shared_bytes = 0;
  bool cooperative = false;  // all blocks run at once
};

void run_grid(const Configuration& launch, const std::function<void()>& kernel);

// The calling thread's place.
struct Place {
  uint3 thread, block;
  dim3 block_size, grid_size;
  int lane;
  std::byte* shared;  // the launch's own, which starts as NaNs
};
const Place& place();

// Waits for the block's threads that have not ended, and counts those that voted.
int block_barrier(bool vote = false);

// Each of a warp's lanes gives a few words, and sees all lanes'.
using Words = std::array<unsigned, 6>;
const std::array<Words, kLanes>& share_in_warp(Words own);

// An asynchronous copy lands only when it is waited for. A null `from` writes zeros.
void start_copy(void* to, const void* from, size_t bytes);
void commit_copies();
void wait_for_copies(size_t groups_left_pending);

}  // namespace simulation
