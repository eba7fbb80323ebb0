#include "launch/watchdog.h"

#include <cstdlib>
#include <fstream>
#include <utility>

#include "base/errors.h"
#include "base/process.h"
#include "base/strings.h"

namespace convoy {

Watchdog::Watchdog(fs::path folder, int rank, int ranks, double timeout_seconds)
    : folder_(std::move(folder)), rank_(rank), ranks_(ranks), timeout_seconds_(timeout_seconds) {
  if (timeout_seconds == 0) return;
  if (rank == 0) fs::remove_all(folder_);
  thread_ = std::jthread([this](const std::stop_token& stop) {
    // Ticks are counted rather than time, so that a job that was suspended as a whole does not seem to have hung.
    constexpr double kTick = 0.25;
    for (int64_t seen = 0, quiet_ticks = 0; sleep_for(kTick, stop);) {
      quiet_ticks = std::exchange(seen, beats_) == beats_ ? quiet_ticks + 1 : 0;
      if (static_cast<double>(quiet_ticks) * kTick >= timeout_seconds_) bark();
    }
  });
}

void Watchdog::bark() const {
  std::error_code ignored;
  fs::create_directories(folder_, ignored);
  std::ofstream(folder_ / std::to_string(rank_)) << host_name();
  sleep_for(2);

  std::vector<std::string> silent;
  bool speaks = true;  // the lowest rank that answered
  for (int rank = 0; rank < ranks_; ++rank) {
    const bool answered = rank == rank_ || fs::exists(folder_ / std::to_string(rank), ignored);
    if (!answered) silent.push_back(std::to_string(rank));
    if (answered && rank < rank_) speaks = false;
  }
  if (speaks) {
    const std::string cause = silent.empty() ? "all ranks still run, so the network or a GPU may be at fault"
                                             : fmt::format("rank {} does not answer", join(silent, ", "));
    fmt::print(stderr,
               "convoy: no progress for {}: {}. Run the same command to resume; if an update is really this slow, "
               "raise --hang-timeout\n",
               as_duration(timeout_seconds_), cause);
  } else {
    sleep_for(2);
  }
  std::_Exit(kFailed);  // tearing down MPI or NCCL could hang too
}

}  // namespace convoy
