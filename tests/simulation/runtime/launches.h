#pragma once

#include "simulation/runtime/device.h"

namespace simulation {

// Queues `work` for `kernel`, or returns the error that a GPU with these limits would.
cudaError_t launch_kernel(const void* kernel, const cudaLaunchConfig_t& config, Work work);

bool is_cooperative(const cudaLaunchConfig_t& config);

}  // namespace simulation
