#include "simulation/runtime/device.h"

#include <fmt/format.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <map>
#include <utility>

#include "base/json.h"
#include "base/strings.h"
#include "launch/gpus.h"

namespace simulation {
namespace {

using convoy::environment_variable;

thread_local cudaError_t last_error = cudaSuccess;

struct GpuModel {
  const char* name;
  int major, minor, multiprocessor_count;
  size_t memory_megabytes, shared_kilobytes;  // the latter for one block
};

cudaDeviceProp make_properties() {
  const std::map<std::string, GpuModel> models{{"h100", {"H100", 9, 0, 132, 81090, 227}},
                                               {"a100", {"A100", 8, 0, 108, 40440, 163}},
                                               {"l4", {"L4", 8, 9, 58, 22590, 99}}};
  const std::string chosen = environment_variable("CONVOY_SIMULATE_GPU"),
                    megabytes = environment_variable("CONVOY_SIMULATE_MEMORY_MB");
  const GpuModel& model = models.at(chosen.empty() ? "h100" : chosen);
  cudaDeviceProp gpu{};
  std::snprintf(gpu.name, sizeof gpu.name, "software %s", model.name);
  // Each rank has a GPU of its own, as under Slurm's --gpus-per-task, unless CUDA_VISIBLE_DEVICES gives all the same.
  const bool is_shared = !environment_variable("CUDA_VISIBLE_DEVICES").empty();
  std::snprintf(gpu.uuid.bytes, sizeof gpu.uuid.bytes, "%d", is_shared ? 0 : getpid());
  gpu.major = model.major;
  gpu.minor = model.minor;
  gpu.multiProcessorCount = model.multiprocessor_count;
  gpu.totalGlobalMem = (megabytes.empty() ? model.memory_megabytes : std::stoul(megabytes)) << 20;
  gpu.sharedMemPerBlock = 48 << 10;
  gpu.sharedMemPerBlockOptin = model.shared_kilobytes << 10;
  gpu.sharedMemPerMultiprocessor = (model.shared_kilobytes + 1) << 10;
  gpu.warpSize = gpu.maxBlocksPerMultiProcessor = 32;
  gpu.maxThreadsPerBlock = gpu.maxThreadsDim[0] = gpu.maxThreadsDim[1] = 1024;
  gpu.maxThreadsDim[2] = 64;
  gpu.maxThreadsPerMultiProcessor = 2048;
  gpu.maxGridSize[0] = INT32_MAX;
  gpu.maxGridSize[1] = gpu.maxGridSize[2] = 65535;
  gpu.regsPerBlock = gpu.regsPerMultiprocessor = 65536;
  gpu.unifiedAddressing = gpu.cooperativeLaunch = 1;
  return gpu;
}

[[gnu::destructor]] void write_statistics() {
  const std::string path = environment_variable("CONVOY_SIMULATE_STATISTICS");
  if (path.empty()) return;
  const Statistics& statistics = get_statistics();
  std::ofstream(path) << convoy::Json{
      {"launch_count", statistics.launch_count},     {"graph_launch_count", statistics.graph_launch_count},
      {"capture_count", statistics.capture_count},   {"peak_graph_count", statistics.peak_graph_count},
      {"dry_step_bytes", statistics.dry_step_bytes}, {"last_replay_bytes", statistics.last_replay_bytes},
      {"peak_bytes", statistics.peak_bytes}};
}

}  // namespace

const cudaDeviceProp& get_properties() {
  static const cudaDeviceProp properties = make_properties();
  return properties;
}

bool computes_values() {
  static const bool computes = environment_variable("CONVOY_SIMULATE_VALUES") != "0";
  return computes;
}

std::unique_lock<std::mutex> lock_runtime() {
  static std::mutex mutex;
  return std::unique_lock(mutex);
}

cudaError_t set_error(cudaError_t error) { return last_error = error; }

void report_violation(const std::string& message) {
  std::fprintf(stderr, "software GPU: %s\n", message.c_str());
  std::_Exit(kViolationStatus);
}

Statistics& get_statistics() {
  static Statistics statistics;
  return statistics;
}

OperatorContext& get_operator_context() {
  thread_local OperatorContext context;
  return context;
}

}  // namespace simulation

// Replaces launch/host_gpus.cpp, so that --device auto takes the software GPU.
bool convoy::host_has_gpus() { return true; }

using simulation::get_properties;

extern "C" {

cudaError_t cudaGetLastError() { return std::exchange(simulation::last_error, cudaSuccess); }

cudaError_t cudaPeekAtLastError() { return simulation::last_error; }

cudaError_t cudaGetDeviceCount(int* count) { return *count = 1, cudaSuccess; }

cudaError_t cudaGetDevice(int* device) { return *device = 0, cudaSuccess; }

cudaError_t cudaSetDevice(int device) {
  return device == 0 ? cudaSuccess : simulation::set_error(cudaErrorInvalidDevice);
}

cudaError_t cudaDriverGetVersion(int* version) { return *version = CUDART_VERSION, cudaSuccess; }

cudaError_t cudaRuntimeGetVersion(int* version) { return *version = CUDART_VERSION, cudaSuccess; }

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int /*device*/) {
  return *properties = get_properties(), cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int /*device*/) {
  const cudaDeviceProp& gpu = get_properties();
  const std::map<cudaDeviceAttr, size_t> values{
      {cudaDevAttrComputeCapabilityMajor, gpu.major},
      {cudaDevAttrComputeCapabilityMinor, gpu.minor},
      {cudaDevAttrMultiProcessorCount, gpu.multiProcessorCount},
      {cudaDevAttrMaxSharedMemoryPerBlock, gpu.sharedMemPerBlock},
      {cudaDevAttrMaxSharedMemoryPerBlockOptin, gpu.sharedMemPerBlockOptin},
      {cudaDevAttrMaxSharedMemoryPerMultiprocessor, gpu.sharedMemPerMultiprocessor},
      {cudaDevAttrMaxThreadsPerBlock, gpu.maxThreadsPerBlock},
      {cudaDevAttrMaxThreadsPerMultiProcessor, gpu.maxThreadsPerMultiProcessor},
      {cudaDevAttrWarpSize, gpu.warpSize},
      {cudaDevAttrMaxGridDimX, gpu.maxGridSize[0]},
      {cudaDevAttrMaxGridDimY, gpu.maxGridSize[1]},
      {cudaDevAttrMaxGridDimZ, gpu.maxGridSize[2]}};
  if (!values.contains(attribute))
    simulation::report_violation(fmt::format("attribute {} is not simulated", +attribute));
  return *value = static_cast<int>(values.at(attribute)), cudaSuccess;
}

cudaError_t cudaDeviceGetStreamPriorityRange(int* lowest, int* highest) {
  return *lowest = 0, *highest = -5, cudaSuccess;
}

cudaError_t cudaDeviceGetPCIBusId(char* text, int size, int /*device*/) {
  return std::snprintf(text, size, "0000:00:00.0"), cudaSuccess;
}

}  // extern "C"
