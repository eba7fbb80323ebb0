#include <cuda_runtime_api.h>
#include <fmt/ranges.h>
#include <nccl.h>

#include <cstdlib>
#include <cstring>

#include "base/errors.h"
#include "base/process.h"
#include "launch/gpus.h"

namespace convoy {
namespace {

void check(cudaError_t result) {
  if (result != cudaSuccess) fail("CUDA failed: {}", cudaGetErrorString(result));
}

void check(ncclResult_t result) {
  if (result != ncclSuccess) fail("NCCL failed: {}; NCCL_DEBUG=WARN shows more", ncclGetErrorString(result));
}

// Sums run on a stream of their own, so that they overlap with the backward pass. Events order the two streams, which
// also brings this one into a graph's capture.
class NcclReducer final : public Reducer {
 public:
  NcclReducer(const World& world, bool shares_gpu) {
    if (shares_gpu) {
      // NCCL refuses two ranks on one GPU of one host. As separate hosts they talk through sockets.
      setenv("NCCL_HOSTID", fmt::format("convoy-rank-{}", world.rank()).c_str(), /*replace=*/1);
      if (world.local_size() == world.size()) setenv("NCCL_SOCKET_IFNAME", "lo", /*replace=*/0);
    }
    ncclUniqueId id{};
    if (world.leads()) check(ncclGetUniqueId(&id));
    std::memcpy(id.internal, world.broadcast({id.internal, sizeof id.internal}).data(), sizeof id.internal);
    check(ncclCommInitRank(&communicator_, world.size(), id, world.rank()));

    int lowest = 0, highest = 0;
    check(cudaDeviceGetStreamPriorityRange(&lowest, &highest));
    check(cudaStreamCreateWithPriority(&stream_, cudaStreamNonBlocking, highest));
    check(cudaEventCreateWithFlags(&event_, cudaEventDisableTiming));
  }

  NcclReducer(const NcclReducer&) = delete;
  NcclReducer& operator=(const NcclReducer&) = delete;

  ~NcclReducer() override {
    if (std::uncaught_exceptions() > 0) return;  // the peers are not leaving, so this would wait for ever
    ncclCommDestroy(communicator_);
    cudaEventDestroy(event_);
    cudaStreamDestroy(stream_);
  }

  void start(std::span<float> values, CUstream_st* producer) override {
    order(producer, stream_);
    check(ncclAllReduce(values.data(), values.data(), values.size(), ncclFloat, ncclSum, communicator_, stream_));
  }

  void finish(CUstream_st* consumer) override { order(stream_, consumer); }

 private:
  void order(cudaStream_t first, cudaStream_t then) {
    check(cudaEventRecord(event_, first));
    check(cudaStreamWaitEvent(then, event_, 0));
  }

  ncclComm_t communicator_ = nullptr;
  cudaStream_t stream_ = nullptr;
  cudaEvent_t event_ = nullptr;
};

}  // namespace

std::vector<Gpu> visible_gpus() {
  int count = 0;
  if (const cudaError_t result = cudaGetDeviceCount(&count); result != cudaSuccess || count == 0) {
    refuse(
        "no GPU can be used on {}: {}. Check nvidia-smi and CUDA_VISIBLE_DEVICES (a driver before 580 needs ./dev "
        "build "
        "--cuda=12), or give --device cpu",
        host_name(), cudaGetErrorString(result));
  }
  std::vector<Gpu> gpus;
  for (int index = 0; index < count; ++index) {
    cudaDeviceProp card{};
    check(cudaGetDeviceProperties(&card, index));
    gpus.push_back({card.name, {card.uuid.bytes, sizeof card.uuid.bytes}, 10 * card.major + card.minor});
  }
  return gpus;
}

void select_gpu(int index) { check(cudaSetDevice(index)); }

std::unique_ptr<Reducer> make_nccl_reducer(const World& world, bool shares_gpu) {
  return std::make_unique<NcclReducer>(world, shares_gpu);
}

std::string gpu_library_versions() {
  int nccl = 0;
  ncclGetVersion(&nccl);
  return fmt::format("CUDA {}.{}, NCCL {}.{}.{}", CUDART_VERSION / 1000, CUDART_VERSION % 1000 / 10, nccl / 10000,
                     nccl / 100 % 100, nccl % 100);
}

}  // namespace convoy
