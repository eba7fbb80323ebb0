#pragma once

#include <cuda_bf16.h>
#include <cuda_runtime.h>

#include <stdexcept>
#include <string>

namespace convoy::kernels {

// Also clears the error, so that a kernel which this GPU cannot launch does not fail the next one.
inline void check(cudaError_t result, const char* kernel) {
  if (result == cudaSuccess) return;
  cudaGetLastError();
  throw std::runtime_error(std::string("the ") + kernel + " kernel failed: " + cudaGetErrorString(result));
}

inline void require(bool supported, const char* kernel) {
  check(supported ? cudaSuccess : cudaErrorInvalidValue, kernel);
}

inline int device_attribute(cudaDeviceAttr attribute) {
  int device = 0, value = 0;
  check(cudaGetDevice(&device), "next");
  check(cudaDeviceGetAttribute(&value, attribute, device), "next");
  return value;
}

struct LaunchConfig {
  dim3 grid, block;
  size_t shared_bytes = 0;
  bool cooperative = false;  // all blocks run at once or the launch fails, so they may wait for each other
};

// `name` is for error messages.
template <class... Parameters, class... Arguments>
void launch_kernel(const char* name, void (*kernel)(Parameters...), const LaunchConfig& config, cudaStream_t stream,
                   const Arguments&... arguments) {
  cudaFuncAttributes compiled{};
  check(cudaFuncGetAttributes(&compiled, kernel), name);
  if (config.shared_bytes > static_cast<size_t>(compiled.maxDynamicSharedSizeBytes)) {
    const int limit = device_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin) - compiled.sharedSizeBytes;
    check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, limit), name);
  }
  cudaLaunchAttribute cooperative{cudaLaunchAttributeCooperative};
  cooperative.val.cooperative = config.cooperative;
  const cudaLaunchConfig_t launch{config.grid, config.block, config.shared_bytes, stream, &cooperative, 1};
  check(cudaLaunchKernelEx(&launch, kernel, arguments...), name);
}

}  // namespace convoy::kernels
