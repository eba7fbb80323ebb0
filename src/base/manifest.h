// Corpora and checkpoints are folders whose manifest.json states their format and holds a digest of each file.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>

#include "base/hdf5.h"
#include "base/json.h"
#include "base/staging.h"

namespace convoy {

struct FolderFormat {
  std::string_view kind;  // "corpus" or "checkpoint"
  int version;            // the one that this build writes, and the newest that it reads
  // Rewrites the manifest of an older version as this one's.
  void (*migrate)(Json& manifest) = nullptr;
};

// Small files held in memory, by name.
using FileContents = std::map<std::string, std::string>;

// A stored folder, for reading. Whatever is missing or changed raises a DamageError that names the file.
class StoredFolder {
 public:
  StoredFolder(fs::path folder, FolderFormat format);

  // Whether `folder` has a manifest of this kind, sound or not.
  static bool is_kind(const fs::path& folder, FolderFormat format);

  const fs::path& path() const { return folder_; }
  const Json& manifest() const { return manifest_; }
  bool has(const std::string& name) const { return manifest_.at("files").contains(name); }

  // The path of a file, after checking its content.
  fs::path verified(const std::string& name) const;
  // Later calls of verified() take its word for these files, rather than read them again.
  void verify_all();
  // Verifies the files, reads the small ones and opens the HDF5 ones, so that they outlive a deletion of the folder.
  void pin_files(std::string_view except);
  std::string read(const std::string& name) const;
  std::shared_ptr<const Hdf5Reader> open_hdf5(const std::string& name) const;
  FileContents read_all_named(std::string_view prefix) const;

  // Replaces some of the manifest's fields, atomically.
  void amend(const Json& fields);

 private:
  fs::path folder_;
  Json manifest_;
  std::set<std::string> found_sound_;
  FileContents pinned_contents_;
  std::map<std::string, std::shared_ptr<const Hdf5Reader>> pinned_readers_;
};

// Builds a stored folder. Until commit() there is nothing at the destination.
class FolderWriter {
 public:
  FolderWriter(const fs::path& destination, FolderFormat format) : staged_(destination), format_(format) {}

  const fs::path& scratch_folder() const { return staged_.path(); }
  void add(const std::string& name, std::string_view bytes);
  void add(const FileContents& files);
  void add_hdf5(const std::string& name, const std::function<void(Hdf5Writer&)>& fill);
  // `fields` go into the manifest.
  void commit(const Json& fields);

 private:
  void await_last_hdf5();

  StagedFolder staged_;
  FolderFormat format_;
  std::map<std::string, std::string> digests_;
  // One file goes to the disk while the next is made.
  std::string last_hdf5_;
  std::future<std::string> last_digest_;
};

}  // namespace convoy
