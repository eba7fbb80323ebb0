#include <torch/version.h>
#include <unistd.h>

#include <algorithm>

#include "base/hdf5.h"
#include "base/process.h"
#include "base/stopwatch.h"
#include "base/strings.h"
#include "cli/command.h"
#include "cli/output.h"
#include "launch/gpus.h"
#include "launch/reducer.h"
#include "ops/trials.h"
#include "train/hardware.h"

namespace convoy {
namespace {

// Each rank writes a file, and must then find all the others'. Returns the problem, if any.
std::string check_folder(const World& world, const fs::path& folder) {
  const std::string job = world.broadcast(fmt::format("{}-{}", host_name(), getpid()));
  const auto file_of = [&](int rank) { return folder / fmt::format(".doctor-{}-{}", job, rank); };
  std::string problem;
  try {
    create_folder(folder);
    write_file(file_of(world.rank()), "\n");
  } catch (const std::runtime_error& error) {
    problem = error.what();
  }
  const bool all_wrote = world.any(problem.empty() ? 0 : 1) == 0;
  const Stopwatch watch;
  for (int rank = 0; all_wrote && problem.empty() && rank < world.size(); ++rank) {
    while (!fs::exists(file_of(rank)) && watch.seconds() < 5) sleep_for(0.1);  // NFS may be slow to show it
    if (!fs::exists(file_of(rank))) {
      problem = fmt::format("{} is not shared: rank {}'s file is not there", folder.string(), rank);
    }
  }
  world.any(0);
  std::error_code ignored;
  fs::remove(file_of(world.rank()), ignored);
  return problem;
}

// In bytes of gradient a second. It fails if the sums are wrong.
double measure_all_reduce(const World& world, const Workplace& workplace) {
  constexpr int kRounds = 5;
  const at::Device device = workplace.hardware.device;
  const Tensor values = at::zeros({int64_t{1} << 24}, device);
  const auto reducer = make_reducer(world, workplace.placement);
  double fastest = INFINITY;
  for (int round = 0; round < kRounds; ++round) {
    values.fill_(1);
    ops::synchronize(device);
    world.any(0);
    const Stopwatch watch;
    reducer->start({values.mutable_data_ptr<float>(), static_cast<size_t>(values.numel())},
                   ops::current_stream(device));
    reducer->finish(ops::current_stream(device));
    ops::synchronize(device);
    fastest = std::min(fastest, watch.seconds());
  }
  if (!(values == world.size()).all().item<bool>()) fail("the all-reduce gave wrong sums");
  return static_cast<double>(values.nbytes()) / fastest;
}

class Doctor final : public Command {
 public:
  Doctor()
      : Command("doctor", "Under any launcher: show who is where, and check the folder, the links and the kernels") {
    options.add("run", folder_, "A folder that all ranks should share and be able to write");
    hardware_.declare(options);
  }

  bool uses_all_ranks() const override { return true; }

  ExitStatus run(const World& world) override {
    const Workplace workplace(world, hardware_);
    const auto print_all = [&](const std::string& own) {
      const Strings lines = world.gather(own);
      for (size_t rank = 0; world.leads() && rank < lines.size(); ++rank) {
        print_output("  rank {}: {}\n", rank, lines[rank]);
      }
    };
    const auto heading = [&](const std::string& text) {
      if (world.leads()) print_output("{}\n", text);
    };
    heading("Ranks");
    const std::string gpu =
        workplace.placement.on_gpu() ? fmt::format("GPU {}, ", workplace.placement.gpu) : "no GPU, ";
    print_all(fmt::format("{}, {}{}, {} cores; LibTorch {}, {}, {}, HDF5 {}", host_name(), gpu, workplace.describe(),
                          world.cores(), TORCH_VERSION, gpu_library_versions(), World::mpi_version(), hdf5_version()));

    heading("The folder " + folder_);
    const std::string problem = check_folder(world, folder_);
    print_all(problem.empty() ? "shared and writable" : problem);

    heading("Kernels");
    Strings faults;
    for (const auto& [op, what] : ops::find_faulty_kernels(~ops::OpSet{0}, workplace.hardware.device, {})) {
      faults.push_back(fmt::format("{}: {}", name_of(op), what));
    }
    print_all(faults.empty() ? "all agree with their reference forms" : join(faults, "; "));

    if (world.size() > 1) {
      heading(fmt::format("All-reduce of 64 MB: {:.2f} GB/s", measure_all_reduce(world, workplace) / 1e9));
    }
    return world.any(problem.empty() && faults.empty() ? 0 : 1) == 0 ? kDone : kFailed;
  }

 private:
  std::string folder_ = ".";
  HardwareSettings hardware_;
};

}  // namespace

std::unique_ptr<Command> make_doctor_command() { return std::make_unique<Doctor>(); }

}  // namespace convoy
