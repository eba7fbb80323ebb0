#pragma once

#include <array>

#include "base/manifest.h"

namespace convoy {

// An HDF5 file of a corpus that is read again and again during a run. Its digest is checked at the start and after any
// change of its metadata, so a file that was only touched or restored stays usable.
class VerifiedFile {
 public:
  VerifiedFile(const StoredFolder& folder, std::string name);

  // Calls `read_arrays`, and again if the file was touched meanwhile. Throws a DamageError if its content changed.
  void read(const std::function<void(const Hdf5Reader&)>& read_arrays);
  [[noreturn]] void throw_changed() const;

 private:
  using Metadata = std::array<int64_t, 4>;  // the inode, the size and the change time

  Metadata read_metadata() const;
  // Returns whether the metadata had changed.
  bool verify_if_touched();

  const StoredFolder& folder_;
  std::string name_;
  Metadata metadata_;
};

}  // namespace convoy
