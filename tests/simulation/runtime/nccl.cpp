// NCCL's all-reduce, through shared memory. It holds its stream until every rank has come to it.
#include <fcntl.h>
#include <nccl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdio>
#include <set>
#include <span>
#include <utility>

#include "simulation/runtime/graphs.h"
#include "simulation/runtime/memory.h"

namespace {

constexpr size_t kMaxRanks = 8, kChunkFloats = 1 << 18;
// About what the real library takes of a GPU's memory.
constexpr size_t kBufferBytes = size_t{600} << 20;

struct SharedMemory {
  std::atomic<int64_t> arrival_count;
  std::array<size_t, kMaxRanks> counts;
  std::array<std::array<float, kChunkFloats>, kMaxRanks> chunks;
};

}  // namespace

struct ncclComm {
  SharedMemory* shared;
  int rank, rank_count;
  int64_t barrier_count = 0;
  std::set<size_t> connected_sizes;
  std::shared_ptr<int> graph_token = std::make_shared<int>();

  void wait_for_all_ranks() {
    ++shared->arrival_count;
    for (++barrier_count; shared->arrival_count < barrier_count * rank_count;) usleep(200);
  }

  void sum(std::span<float> values) {
    for (size_t first = 0; first < values.size(); first += kChunkFloats) {
      const std::span<float> chunk = values.subspan(first, std::min(kChunkFloats, values.size() - first));
      shared->counts[rank] = values.size();
      std::ranges::copy(chunk, shared->chunks[rank].begin());
      wait_for_all_ranks();
      std::ranges::fill(chunk, 0.0F);
      for (int other = 0; other < rank_count; ++other) {
        if (shared->counts[other] != values.size()) simulation::report_violation("the ranks sum different arrays");
        std::ranges::transform(chunk, shared->chunks[other], chunk.begin(), std::plus());
      }
      wait_for_all_ranks();
    }
  }
};

using namespace simulation;

extern "C" {

ncclResult_t ncclGetUniqueId(ncclUniqueId* id) {
  return std::snprintf(id->internal, sizeof id->internal, "/convoy-nccl-%d", getpid()), ncclSuccess;
}

ncclResult_t ncclCommInitRank(ncclComm_t* communicator, int rank_count, ncclUniqueId id, int rank) {
  const int file = shm_open(id.internal, O_CREAT | O_RDWR, 0600);
  if (std::cmp_greater(rank_count, kMaxRanks) || ftruncate(file, sizeof(SharedMemory)) != 0) return ncclSystemError;
  void* shared = mmap(nullptr, sizeof(SharedMemory), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  close(file);
  *communicator = new ncclComm{static_cast<SharedMemory*>(shared), rank, rank_count};
  (*communicator)->wait_for_all_ranks();
  shm_unlink(id.internal);
  void* buffers = nullptr;
  return cudaMalloc(&buffers, kBufferBytes) == cudaSuccess ? ncclSuccess : ncclUnhandledCudaError;
}

ncclResult_t ncclAllReduce(const void* input, void* output, size_t count, ncclDataType_t type, ncclRedOp_t operation,
                           ncclComm_t communicator, cudaStream_t stream) {
  const auto lock = lock_runtime();
  if (input != output || type != ncclFloat || operation != ncclSum)
    report_violation("this all-reduce is not simulated");
  if (!is_device_memory(output, count * sizeof(float))) report_violation("an all-reduce outside device memory");
  const bool connects = communicator->connected_sizes.insert(count).second;
  if (connects && stream->capture) report_violation("the first all-reduce of a size is in a capture");
  if (stream->capture) attach_to_graph(*stream, communicator->graph_token);
  enqueue_launch(stream, "an all-reduce", [=] { communicator->sum({static_cast<float*>(output), count}); });
  return ncclSuccess;
}

ncclResult_t ncclCommDestroy(ncclComm_t communicator) {
  auto lock = lock_runtime();
  if (communicator->graph_token.use_count() > 1) report_violation("a communicator is destroyed before its graphs");
  synchronize_device(lock);
  return ncclSuccess;
}

}  // extern "C"
