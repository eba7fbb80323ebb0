#pragma once

#include <string>

#include "base/options.h"
#include "launch/world.h"

namespace convoy {

struct DeviceSettings {
  std::string device = "auto";
  bool share_gpu = false;
  int threads = 0;

  void declare(Options& options);
};

// Where a rank computes.
struct Placement {
  int gpu = -1;  // its CUDA index; -1 for CPUs
  std::string name = "CPU";
  int capability = 0;  // of a GPU: 90 for an H100
  bool shares_gpu = false;
  int threads = 1;

  bool on_gpu() const { return gpu >= 0; }
};

// Gives each rank its GPU, or refuses with the reason. All ranks call it together.
Placement place_rank(const World& world, const DeviceSettings& settings);

}  // namespace convoy
