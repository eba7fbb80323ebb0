// Named arrays in HDF5 files. The library is not thread-safe, so every call here holds one lock.
#pragma once

#include <future>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/files.h"

namespace HighFive {
class File;
}

namespace convoy {

std::string hdf5_version();

struct Hdf5Closer {
  void operator()(HighFive::File* file) const;
};

// Writes a new file. Every failure is reported, with the path and the cause.
class Hdf5Writer {
 public:
  explicit Hdf5Writer(const fs::path& path);

  // An empty `shape` means a vector.
  template <class T>
  void add(const std::string& name, std::span<const T> values, std::vector<size_t> shape = {});
  // Closes the file. Its digest comes when it is on the disk.
  [[nodiscard]] std::future<std::string> finish();

 private:
  template <class Step>
  void attempt(Step step);

  fs::path path_;
  File witness_;  // open from the start, so that syncing it reports a write that failed after it was accepted
  std::unique_ptr<HighFive::File, Hdf5Closer> file_;
};

// Reads a finished file, without the file lock that hangs on shared file systems. Values are converted to T.
class Hdf5Reader {
 public:
  explicit Hdf5Reader(const fs::path& path);

  bool has(const std::string& name) const;
  // Of the arrays outside any group.
  std::vector<std::string> names() const;
  std::vector<size_t> shape(const std::string& name) const;

  template <class T>
  std::vector<T> read(const std::string& name) const;
  // Part of a vector.
  template <class T>
  std::vector<T> read(const std::string& name, size_t first, size_t count) const;

 private:
  std::unique_ptr<HighFive::File, Hdf5Closer> file_;
};

}  // namespace convoy
