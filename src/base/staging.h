// Files and directories that are written under a hidden name, and appear under their own only when complete.
#pragma once

#include "base/files.h"

namespace convoy {

// As write_file, but a reader sees either all the old content or all the new.
void replace_file(const fs::path& path, std::string_view bytes);

// A hidden path, whose content is removed with the object.
class StagingPath {
 public:
  // Named after `destination`, and beside it.
  explicit StagingPath(const fs::path& destination);
  StagingPath(const StagingPath&) = delete;
  StagingPath& operator=(const StagingPath&) = delete;
  ~StagingPath();

  const fs::path& get_path() const { return path_; }

 private:
  fs::path path_;
};

// From here on HUP, INT and TERM remove every StagingPath before they end the process, unless they are ignored.
void remove_staging_paths_on_signals();

class StagedFolder {
 public:
  // Rejects a destination that holds anything. An empty directory is kept, since it may be a mount point or the working
  // directory, and has its own permissions.
  explicit StagedFolder(const fs::path& destination);

  const fs::path& path() const { return staging_.get_path(); }
  // Into a directory that existed, files move one at a time, and manifest.json last.
  void commit();

  // Removes a folder by way of its hidden name, so that nobody finds half of it.
  static void discard(const fs::path& folder);
  // Whether `path` is what a killed process left of a StagedFolder.
  static bool is_leftover(const fs::path& path);

 private:
  fs::path destination_;
  bool is_inside_destination_;
  StagingPath staging_;
};

}  // namespace convoy
