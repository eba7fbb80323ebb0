#pragma once

#include <atomic>
#include <thread>

#include "base/files.h"

namespace convoy {

// Ends the process when the ranks stop making progress: a dead or frozen peer leaves a collective pending for ever.
// The ranks that still run first answer a roll call in `folder`, so that the message can name those that do not.
class Watchdog {
 public:
  Watchdog(fs::path folder, int rank, int ranks, double timeout_seconds);

  // Call it whenever all ranks have just been heard from.
  void beat() { ++beats_; }

 private:
  [[noreturn]] void bark() const;

  fs::path folder_;
  int rank_, ranks_;
  double timeout_seconds_;
  std::atomic<int64_t> beats_ = 0;
  std::jthread thread_;
};

}  // namespace convoy
