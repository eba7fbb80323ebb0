#include "sharding/verified_file.h"

#include <sys/stat.h>

#include <utility>

#include "base/errors.h"

namespace convoy {

VerifiedFile::VerifiedFile(const StoredFolder& folder, std::string name)
    : folder_(folder), name_(std::move(name)), metadata_(read_metadata()) {
  folder_.verified(name_);
}

VerifiedFile::Metadata VerifiedFile::read_metadata() const {
  struct stat status{};
  if (stat((folder_.path() / name_).c_str(), &status) != 0) return {};
  return {static_cast<int64_t>(status.st_ino), status.st_size, status.st_ctim.tv_sec, status.st_ctim.tv_nsec};
}

void VerifiedFile::throw_changed() const {
  refuse<DamageError>("{} was changed or removed while in use; restore it and run again",
                      (folder_.path() / name_).string());
}

bool VerifiedFile::verify_if_touched() {
  const Metadata current = read_metadata();
  if (std::exchange(metadata_, current) == current) return false;
  try {
    folder_.verified(name_);
  } catch (const InputError&) {
    throw_changed();
  }
  return true;
}

void VerifiedFile::read(const std::function<void(const Hdf5Reader&)>& read_arrays) {
  verify_if_touched();
  while (true) {
    try {
      read_arrays(Hdf5Reader(folder_.path() / name_));
    } catch (const std::exception&) {
      if (verify_if_touched()) continue;
      throw;
    }
    if (!verify_if_touched()) return;
  }
}

}  // namespace convoy
