#include "base/hdf5.h"

#include <hdf5.h>
#include <highfive/highfive.hpp>

#include <cstring>
#include <mutex>

#include "base/errors.h"
#include "base/hash.h"

namespace convoy {
namespace {

std::unique_lock<std::mutex> lock_library() {
  static std::mutex mutex;
  return std::unique_lock(mutex);
}

// Otherwise small arrays are written when they are closed, and HighFive only logs a close that fails.
struct Unbuffered {
  static void apply(hid_t properties) { H5Pset_sieve_buf_size(properties, 0); }
};

struct WithoutLocking {
  static void apply(hid_t properties) { H5Pset_file_locking(properties, false, true); }
};

}  // namespace

std::string hdf5_version() { return fmt::format("{}.{}.{}", H5_VERS_MAJOR, H5_VERS_MINOR, H5_VERS_RELEASE); }

void Hdf5Closer::operator()(HighFive::File* file) const {
  const auto lock = lock_library();
  delete file;
}

template <class Step>
void Hdf5Writer::attempt(Step step) {
  const auto lock = lock_library();
  const HighFive::SilenceHDF5 silence;
  errno = 0;
  try {
    step();
  } catch (const HighFive::Exception& error) {
    const int cause = errno;
    std::ignore = file_.release();  // closing would fail too, which leaves the library broken
    fail("cannot write {}: {}", path_.string(), cause != 0 ? std::strerror(cause) : error.what());
  }
}

Hdf5Writer::Hdf5Writer(const fs::path& path) : path_(path), witness_(path, "w") {
  attempt([&] {
    HighFive::FileAccessProps access;
    access.add(Unbuffered{});
    access.add(WithoutLocking{});
    access.add(HighFive::FileVersionBounds(H5F_LIBVER_EARLIEST, H5F_LIBVER_V110));  // so that HDF5 1.10 can read it
    file_.reset(new HighFive::File(path, HighFive::File::Truncate, access));
  });
}

template <class T>
void Hdf5Writer::add(const std::string& name, std::span<const T> values, std::vector<size_t> shape) {
  if (shape.empty()) shape = {values.size()};
  attempt([&] {
    HighFive::DataSet set = file_->createDataSet<T>(name, HighFive::DataSpace(shape));
    if (!values.empty()) set.write_raw(values.data());
  });
  if (values.size_bytes() >= 1 << 20) witness_.start_sync();
}

std::future<std::string> Hdf5Writer::finish() {
  attempt([&] { file_->flush(); });
  file_.reset();
  return std::async(std::launch::async, [path = path_, witness = std::move(witness_)]() mutable {
    witness.start_sync();  // the disk works while the digest is made
    const std::string digest = digest_of_file(path);
    witness.sync();
    return digest;
  });
}

Hdf5Reader::Hdf5Reader(const fs::path& path) {
  const auto lock = lock_library();
  const HighFive::SilenceHDF5 silence;
  HighFive::FileAccessProps access;
  access.add(WithoutLocking{});
  try {
    file_.reset(new HighFive::File(path, HighFive::File::ReadOnly, access));
  } catch (const HighFive::Exception& error) {
    fail("cannot read {}: {}", path.string(), error.what());
  }
}

bool Hdf5Reader::has(const std::string& name) const {
  const auto lock = lock_library();
  return file_->exist(name);
}

std::vector<std::string> Hdf5Reader::names() const {
  const auto lock = lock_library();
  return file_->listObjectNames();
}

std::vector<size_t> Hdf5Reader::shape(const std::string& name) const {
  const auto lock = lock_library();
  return file_->getDataSet(name).getDimensions();
}

template <class T>
std::vector<T> Hdf5Reader::read(const std::string& name) const {
  const auto lock = lock_library();
  const HighFive::DataSet set = file_->getDataSet(name);
  std::vector<T> values(set.getElementCount());
  if (!values.empty()) set.read_raw(values.data());
  return values;
}

template <class T>
std::vector<T> Hdf5Reader::read(const std::string& name, size_t first, size_t count) const {
  const auto lock = lock_library();
  std::vector<T> values(count);
  if (count > 0) file_->getDataSet(name).select({first}, {count}).read_raw(values.data());
  return values;
}

#define CONVOY_HDF5_ELEMENT(T)                                                                \
  template void Hdf5Writer::add(const std::string&, std::span<const T>, std::vector<size_t>); \
  template std::vector<T> Hdf5Reader::read(const std::string&) const;                         \
  template std::vector<T> Hdf5Reader::read(const std::string&, size_t, size_t) const;

CONVOY_HDF5_ELEMENT(float)
CONVOY_HDF5_ELEMENT(uint16_t)
CONVOY_HDF5_ELEMENT(int32_t)
CONVOY_HDF5_ELEMENT(uint64_t)

}  // namespace convoy
