#pragma once

#include "models/model.h"
#include "ops/device.h"
#include "train/settings.h"

namespace convoy {

// A rank's place, ready to compute in: its threads are set, and the calling thread is on its main stream.
struct Workplace {
  Workplace(const World& world, const HardwareSettings& settings);

  // For another thread that is about to compute.
  void enter(ops::Lane lane) const;

  // On a GPU, compares the kernels that `models` use with their LibTorch forms, and replaces those that disagree on any
  // rank.
  void check_kernels(const World& world, const std::vector<const Model*>& models) const;

  // "NVIDIA H100 in bf16", or "2 CPU threads in fp32".
  std::string describe() const;
  // As --precision spells it.
  std::string get_precision_name() const { return hardware.precision == at::kBFloat16 ? "bf16" : "fp32"; }
  // Dense bf16 operations a second, by the maker's figures; 0 if unknown.
  double peak_operations() const;

  Placement placement;
  Hardware hardware;
};

}  // namespace convoy
