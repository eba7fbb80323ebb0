#pragma once

#include <thread>

#include "base/files.h"

namespace convoy {

// Keeps two jobs out of one run, by a file that the holder keeps fresh: flock is unreliable on shared file systems.
class Lease {
 public:
  // Refuses if a live job holds the run. A dead one's lease is taken at once on its own host, and elsewhere after
  // watching it for `stale_seconds` without a change, which needs no agreement between clocks.
  explicit Lease(const fs::path& run, double stale_seconds = 15);
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease();

  // Rather than a user's file of the same name.
  static bool is_lease_file(const fs::path& path);

  // Throws if another job took the run over, as it may while this one is suspended.
  void check() const;

 private:
  bool is_held() const;

  fs::path path_;
  std::string holder_;
  std::jthread refresher_;
};

}  // namespace convoy
