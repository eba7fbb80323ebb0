// A launcher forwards its ranks' standard streams, and loses data without an error: mpirun ignores a full disk, and
// drops most of standard input on its way to another host.
#pragma once

#include <cstdint>

#include "base/files.h"

namespace convoy {

// Whether `descriptor` is forwarded by a daemon of the launcher, rather than by mpirun itself on this host.
bool is_forwarded_remotely(int descriptor);

// Follows the file that mpirun writes this process's standard output to. It does nothing if there is no such file.
class ForwardedOutput {
 public:
  ForwardedOutput();

  // Throws unless the file has grown by `byte_count` in all.
  void wait_until_written(uintmax_t byte_count) const;

 private:
  fs::path path_;
  uintmax_t initial_size_ = 0;
};

}  // namespace convoy
