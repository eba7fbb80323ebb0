#include "launch/world.h"

#include <mpi.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <set>

#include "base/errors.h"
#include "base/json.h"
#include "base/log.h"
#include "base/process.h"
#include "base/stopwatch.h"
#include "base/strings.h"
#include "launch/startup.h"

namespace convoy {
namespace {

bool is_set(const char* variable) { return !environment_variable(variable).empty(); }

bool under_mpirun() { return is_set(kMpirunSizeVariable); }

// MPI's own waiting spins, which would take a core from a rank that is still at work.
void await(MPI_Request request) {
  const Stopwatch watch;
  for (int done = 0; MPI_Test(&request, &done, MPI_STATUS_IGNORE), done == 0;) {
    if (watch.seconds() > 0.002) sleep_for(std::min(watch.seconds() / 16, 0.005));
  }
}

cpu_set_t allowed_cores() {
  cpu_set_t cores;
  sched_getaffinity(0, sizeof cores, &cores);
  return cores;
}

}  // namespace

World::World() : launched_(under_mpirun() || is_set(kPmixRankVariable)) {
  const cpu_set_t own = allowed_cores();
  cores_ = CPU_COUNT(&own);
  if (!launched_) return;

  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
  MPI_Comm_size(MPI_COMM_WORLD, &size_);
  MPI_Comm host = MPI_COMM_NULL;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, rank_, MPI_INFO_NULL, &host);
  MPI_Comm_rank(host, &local_rank_);
  MPI_Comm_size(host, &local_size_);
  std::vector<cpu_set_t> masks(local_size_);
  MPI_Allgather(&own, sizeof own, MPI_BYTE, masks.data(), sizeof own, MPI_BYTE, host);
  MPI_Comm_free(&host);
  const auto sharers = std::ranges::count_if(masks, [&](cpu_set_t mask) {
    CPU_AND(&mask, &mask, &own);
    return CPU_COUNT(&mask) > 0;
  });
  cores_ = std::max(1, cores_ / static_cast<int>(sharers));
}

World::World(int core_count) : launched_(false), cores_(core_count) {}

World::~World() {
  if (!launched_) return;
  any(0);  // MPI_Finalize would spin while rank 0 finishes
  MPI_Finalize();
}

bool World::has_launcher() const { return size_ > 1 || under_mpirun(); }

std::string World::mpi_version() {
  std::string text(MPI_MAX_LIBRARY_VERSION_STRING, '\0');
  int size = 0;
  MPI_Get_library_version(text.data(), &size);
  return text.substr(0, text.find_first_of({',', '\n', '\0'}));
}

void World::check_launch() const {
  const std::string tasks = environment_variable("SLURM_STEP_NUM_TASKS");
  if (size_ == 1 && !under_mpirun() && !tasks.empty() && tasks != "1") {
    refuse("srun started {} tasks that cannot see each other; use srun --mpi=pmix, or mpirun", tasks);
  }
  const std::string pmi_size = environment_variable("PMI_SIZE");
  if (size_ == 1 && !pmi_size.empty() && pmi_size != "1") {
    refuse(
        "the launcher started {} processes through PMI, which Open MPI does not support, so they cannot see each "
        "other; use Open MPI's mpirun, or srun --mpi=pmix",
        pmi_size);
  }
}

uint32_t World::any(uint32_t flags) const {
  if (size_ == 1) return flags;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Iallreduce(MPI_IN_PLACE, &flags, 1, MPI_UINT32_T, MPI_BOR, MPI_COMM_WORLD, &request);
  await(request);
  return flags;
}

std::string World::broadcast(const std::string& text) const { return gather(leads() ? text : "").front(); }

std::vector<std::string> World::gather(const std::string& text) const {
  if (size_ == 1) return {text};
  const int own_size = static_cast<int>(text.size());
  std::vector<int> sizes(size_), starts(size_ + 1);
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Iallgather(&own_size, 1, MPI_INT, sizes.data(), 1, MPI_INT, MPI_COMM_WORLD, &request);
  await(request);
  std::partial_sum(sizes.begin(), sizes.end(), starts.begin() + 1);
  std::string all(starts.back(), '\0');
  MPI_Allgatherv(text.data(), own_size, MPI_BYTE, all.data(), sizes.data(), starts.data(), MPI_BYTE, MPI_COMM_WORLD);

  std::vector<std::string> texts(size_);
  for (int rank = 0; rank < size_; ++rank) texts[rank] = all.substr(starts[rank], sizes[rank]);
  return texts;
}

void World::sum(std::span<float> values) const {
  constexpr size_t kMostAtOnce = size_t{1} << 30;  // counts are ints
  for (size_t first = 0; size_ > 1 && first < values.size(); first += kMostAtOnce) {
    const int count = static_cast<int>(std::min(kMostAtOnce, values.size() - first));
    MPI_Allreduce(MPI_IN_PLACE, &values[first], count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
  }
}

void World::report_warnings() const {
  std::set<std::string> reported;
  for (int rank = 0; const std::string& text : gather(to_text(log::take_warnings()))) {
    for (const std::string& warning : Json::parse(text).get<std::vector<std::string>>()) {
      if (reported.insert(warning).second && rank > 0 && leads()) log::warn("rank {}: {}", rank, warning);
    }
    ++rank;
  }
}

void World::abort(const std::string& message, int status) const {
  // If rank 0 has the same error, the job ends during this pause. Tasks that never met only know their number from
  // Slurm.
  const std::string task = launched_ ? "" : environment_variable("SLURM_PROCID");
  if (!leads()) sleep_for(3);
  const std::string who = leads() ? "" : fmt::format("rank {} on {}: ", rank_, host_name());
  if (task.empty() || task == "0" || !message.starts_with("srun")) {
    std::fputs(fmt::format("convoy: {}{}\n", who, message).c_str(), stderr);  // fmt::print would throw on a closed pipe
  }
  std::fflush(nullptr);
  // mpirun ends the other ranks when one fails; srun does only if told to.
  if (size_ > 1 && !under_mpirun()) MPI_Abort(MPI_COMM_WORLD, status);
  std::_Exit(status);
}

}  // namespace convoy
