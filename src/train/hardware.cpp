#include "train/hardware.h"

#include <ATen/Parallel.h>

#include "base/log.h"
#include "base/parallel.h"
#include "base/process.h"
#include "ops/lstm.h"
#include "ops/trials.h"

namespace convoy {
namespace {

// Ops and shapes that reach every variant of a kernel that `model` can launch.
std::vector<std::pair<ops::OpSet, ops::TrialShape>> list_self_tests(const Model& model) {
  using enum ops::Op;
  const Network::Traits traits = model.network().traits();
  const ops::OpSet common =
      only(kLinear) | only(kEmbedding) | only(kDropout) | only(kLoss) | only(kAdam) | only(kBestTokens);
  std::vector<std::pair<ops::OpSet, ops::TrialShape>> tests{
      {traits.ops | common,
       {.width = traits.memory.stored(), .heads = model.settings().heads, .sentences = 5, .longest = 9}}};
  for (const int width : traits.lstm_widths) {
    for (const int slots : ops::list_lstm_slot_thresholds(model.device(), width)) {
      tests.push_back({only(kLstm), {.width = width, .sentences = std::max(slots, 5), .longest = slots == 1 ? 9 : 2}});
    }
  }
  return tests;
}

}  // namespace

Workplace::Workplace(const World& world, const HardwareSettings& settings)
    : placement(place_rank(world, settings.device)) {
  keep_freed_memory();
  if (placement.on_gpu()) hardware.device = at::Device(at::kCUDA, static_cast<at::DeviceIndex>(placement.gpu));
  const bool has_bf16 = world.any(placement.capability < 80 ? 1 : 0) == 0;
  if (settings.precision == "bf16" || (settings.precision == "auto" && has_bf16)) hardware.precision = at::kBFloat16;
  if (hardware.precision != ops::kernel_precision(hardware.device)) {
    log::warn("on {} there are no kernels, so all ops run in their slower LibTorch forms", describe());
  }
  at::set_num_threads(placement.threads);
  enter(ops::Lane::kMain);
}

void Workplace::enter(ops::Lane lane) const {
  at::init_num_threads();
  secure_threads(placement.threads);
  ops::enter_lane(hardware.device, lane);
}

void Workplace::check_kernels(const World& world, const std::vector<const Model*>& models) const {
  if (!placement.on_gpu() || hardware.precision != at::kBFloat16) return;
  ops::OpSet faulty = 0;
  for (const Model* model : models) {
    for (const auto& [used, shape] : list_self_tests(*model)) {
      for (const auto& [op, what] : ops::find_faulty_kernels(used & ~faulty, hardware.device, shape)) {
        log::warn("the {} kernel is replaced by its slower LibTorch form on this {}: {}", name_of(op), placement.name,
                  what);
        faulty |= only(op);
      }
    }
  }
  const ops::OpSet anywhere = world.any(faulty);
  if (anywhere != faulty) {
    log::warn("some kernels failed on another rank, and are replaced on all; convoy doctor names them");
  }
  ops::disable_kernels(anywhere);
}

std::string Workplace::describe() const {
  return fmt::format("{} in {}",
                     placement.on_gpu()
                         ? placement.name
                         : fmt::format("{} CPU thread{}", placement.threads, placement.threads == 1 ? "" : "s"),
                     get_precision_name());
}

double Workplace::peak_operations() const {
  constexpr std::array<std::pair<const char*, double>, 7> kTeraflops = {{{"H100 PCIe", 756},
                                                                         {"H100 NVL", 835},
                                                                         {"H100", 989},
                                                                         {"H200", 989},
                                                                         {"A100", 312},
                                                                         {"L40S", 362},
                                                                         {"B200", 2250}}};
  for (const auto& [name, teraflops] : kTeraflops) {
    if (placement.name.find(name) != std::string::npos) return teraflops * 1e12;
  }
  return 0;
}

}  // namespace convoy
