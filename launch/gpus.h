// What `launch` needs of CUDA and NCCL. gpus_cuda.cpp has it, and gpus_absent.cpp refuses in a build without them.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "launch/reducer.h"

namespace convoy {

struct Gpu {
  std::string name, uuid;
  int capability = 0;
};

// By the driver's files, so it also holds in a build without CUDA.
bool host_has_gpus();
// Never empty: it refuses instead, with the cause.
std::vector<Gpu> visible_gpus();
void select_gpu(int index);
std::unique_ptr<Reducer> make_nccl_reducer(const World& world, bool shares_gpu);
std::string gpu_library_versions();

}  // namespace convoy
