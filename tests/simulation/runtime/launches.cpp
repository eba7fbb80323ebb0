// Kernel launches. Convoy's come through launch_kernel() with their emulated code; LibTorch's come through the calls
// that nvcc generates, and compute nothing.
#include "simulation/runtime/launches.h"

#include <algorithm>
#include <map>
#include <span>
#include <utility>
#include <vector>

#include "simulation/runtime/streams.h"

namespace simulation {
namespace {

// Of the calls to `kernel<<<...>>>` that this thread is in.
thread_local std::vector<cudaLaunchConfig_t> pushed_configs;

size_t& get_shared_limit(const void* kernel) {
  static auto* limits = new std::map<const void*, size_t>;
  return limits->try_emplace(kernel, get_properties().sharedMemPerBlock).first->second;
}

size_t get_volume(dim3 size) { return size_t{size.x} * size.y * size.z; }

bool is_within(dim3 size, const int (&limits)[3]) {
  return get_volume(size) > 0 && std::cmp_less_equal(size.x, limits[0]) && std::cmp_less_equal(size.y, limits[1]) &&
         std::cmp_less_equal(size.z, limits[2]);
}

}  // namespace

bool is_cooperative(const cudaLaunchConfig_t& config) {
  return std::ranges::any_of(std::span(config.attrs, config.numAttrs), [](const cudaLaunchAttribute& attribute) {
    return attribute.id == cudaLaunchAttributeCooperative && attribute.val.cooperative != 0;
  });
}

cudaError_t launch_kernel(const void* kernel, const cudaLaunchConfig_t& config, Work work) {
  const auto lock = lock_runtime();
  const cudaDeviceProp& gpu = get_properties();
  if (!is_within(config.gridDim, gpu.maxGridSize) || !is_within(config.blockDim, gpu.maxThreadsDim) ||
      std::cmp_greater(get_volume(config.blockDim), gpu.maxThreadsPerBlock)) {
    return set_error(cudaErrorInvalidConfiguration);
  }
  if (config.dynamicSmemBytes > get_shared_limit(kernel)) return set_error(cudaErrorInvalidValue);
  if (is_cooperative(config) && std::cmp_greater(get_volume(config.gridDim), gpu.multiProcessorCount)) {
    return set_error(cudaErrorCooperativeLaunchTooLarge);
  }
  if (!work && computes_values() && !get_operator_context().active) report_violation("a kernel is not simulated");
  enqueue_launch(config.stream, "a kernel", std::move(work));
  return cudaSuccess;
}

}  // namespace simulation

using namespace simulation;

extern "C" {

void** __cudaRegisterFatBinary(void* /*binary*/) {
  static void* handle = nullptr;
  return &handle;
}

// Their arguments are of no use here.
void __cudaRegisterFatBinaryEnd() {}
void __cudaUnregisterFatBinary() {}
void __cudaRegisterVar() {}
void __cudaRegisterFunction() {}

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared_bytes, cudaStream_t stream) {
  return pushed_configs.push_back({grid, block, shared_bytes, stream}), 0;
}

cudaError_t __cudaPopCallConfiguration(dim3* grid, dim3* block, size_t* shared_bytes, cudaStream_t* stream) {
  const cudaLaunchConfig_t& config = pushed_configs.back();
  *grid = config.gridDim, *block = config.blockDim, *shared_bytes = config.dynamicSmemBytes, *stream = config.stream;
  return pushed_configs.pop_back(), cudaSuccess;
}

cudaError_t __cudaGetKernel(const void** handle, const void* kernel) { return *handle = kernel, cudaSuccess; }

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* config, const void* kernel, void** /*arguments*/) {
  return launch_kernel(kernel, *config, nullptr);
}

cudaError_t cudaLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** /*arguments*/, size_t shared_bytes,
                             cudaStream_t stream) {
  return launch_kernel(kernel, {grid, block, shared_bytes, stream}, nullptr);
}

[[gnu::alias("cudaLaunchKernel")]] decltype(cudaLaunchKernel) __cudaLaunchKernel;

cudaError_t cudaFuncSetAttribute(const void* kernel, cudaFuncAttribute attribute, int value) {
  const auto lock = lock_runtime();
  if (attribute != cudaFuncAttributeMaxDynamicSharedMemorySize) return cudaSuccess;
  if (std::cmp_greater(value, get_properties().sharedMemPerBlockOptin)) return set_error(cudaErrorInvalidValue);
  return get_shared_limit(kernel) = value, cudaSuccess;
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* kernel) {
  const auto lock = lock_runtime();
  const cudaDeviceProp& gpu = get_properties();
  *attributes = {.maxThreadsPerBlock = gpu.maxThreadsPerBlock, .numRegs = 32};
  attributes->ptxVersion = attributes->binaryVersion = 10 * gpu.major;  // CUB requires one that LibTorch was built for
  return attributes->maxDynamicSharedSizeBytes = static_cast<int>(get_shared_limit(kernel)), cudaSuccess;
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* block_count, const void* /*kernel*/,
                                                                   int block_size, size_t /*shared_bytes*/,
                                                                   unsigned /*flags*/) {
  const cudaDeviceProp& gpu = get_properties();
  return *block_count = std::min(gpu.maxBlocksPerMultiProcessor, gpu.maxThreadsPerMultiProcessor / block_size),
         cudaSuccess;
}

}  // extern "C"
