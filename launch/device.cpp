#include "launch/device.h"

#include <algorithm>

#include "base/errors.h"
#include "base/parallel.h"
#include "base/process.h"
#include "base/strings.h"
#include "launch/gpus.h"

namespace convoy {

void DeviceSettings::declare(Options& options) {
  options.add("device", device, "auto takes GPUs wherever the host has any").one_of({"auto", "cpu", "cuda"}).unsaved();
  options.add("share-gpu", share_gpu, "Let several ranks use one GPU; good for tests, not for speed").unsaved();
  options.add("threads", threads, "CPU threads for each rank; 0 takes its share of the cores, up to OMP_NUM_THREADS")
      .at_most(1024)
      .unsaved();
}

Placement place_rank(const World& world, const DeviceSettings& settings) {
  const int threads = settings.threads > 0 ? settings.threads : std::min(world.cores(), thread_count());
  Placement placement{.threads = secure_threads(threads)};
  const bool wants_gpu = settings.device == "cuda" || (settings.device == "auto" && host_has_gpus());
  if (world.any(wants_gpu ? 1 : 0) == 0) return placement;

  // Slurm may show each task only its own GPU, or all of the node's; UUIDs tell whether two ranks got the same.
  const std::vector<Gpu> gpus = visible_gpus();
  placement.gpu = world.local_rank() % static_cast<int>(gpus.size());
  const Gpu& gpu = gpus[placement.gpu];
  placement.name = gpu.name;
  placement.capability = gpu.capability;
  Strings taken = world.gather(gpu.uuid);
  std::ranges::sort(taken);
  placement.shares_gpu = std::ranges::adjacent_find(taken) != taken.end();
  if (placement.shares_gpu && !settings.share_gpu) {
    refuse(
        "there are more ranks than GPUs ({} has {} ranks and shows {} GPUs); start one rank for each GPU, or add "
        "--share-gpu",
        host_name(), world.local_size(), gpus.size());
  }
  select_gpu(placement.gpu);
  return placement;
}

}  // namespace convoy
