#include "base/staging.h"

#include <fcntl.h>
#include <semaphore.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <charconv>
#include <csignal>
#include <cstring>
#include <mutex>
#include <set>
#include <thread>
#include <vector>

#include "base/errors.h"
#include "base/process.h"

namespace convoy {
namespace {

constexpr std::string_view kStagingMark = ".partial-";

std::mutex staging_mutex;
std::multiset<fs::path> staging_paths;
sem_t signal_semaphore;
std::atomic<int> received_signal = 0;

std::string get_staging_prefix(const fs::path& path) {
  return fmt::format(".{}{}{}-", path.filename().string(), kStagingMark, host_name());
}

fs::path get_staging_path(const fs::path& path) {
  return path.parent_path() / (get_staging_prefix(path) + std::to_string(getpid()));
}

// What this host's processes were staging for `path` when they were killed.
void remove_abandoned(const fs::path& path) {
  const std::string prefix = get_staging_prefix(path);
  std::error_code ignored;
  for (const fs::path& entry : fs::directory_iterator(path.parent_path(), ignored)) {
    const std::string name = entry.filename();
    pid_t owner = 0;
    if (name.starts_with(prefix)) std::from_chars(name.data() + prefix.size(), name.data() + name.size(), owner);
    if (owner == getpid() || (owner > 0 && kill(owner, 0) != 0 && errno == ESRCH)) fs::remove_all(entry, ignored);
  }
}

// Makes a directory's list of names durable. Some shared file systems cannot, and need not.
void sync_directory(const fs::path& directory) {
  const int descriptor = open(directory.empty() ? "." : directory.c_str(), O_RDONLY | O_DIRECTORY);
  if (descriptor < 0) return;
  fsync(descriptor);
  close(descriptor);
}

void rename_durably(const fs::path& from, const fs::path& to) {
  if (std::rename(from.c_str(), to.c_str()) != 0) fail("cannot write {}: {}", to.string(), std::strerror(errno));
  sync_directory(to.parent_path());
}

void check_unused(const fs::path& destination) {
  const auto is_ignored = [](const fs::path& entry) {
    return StagedFolder::is_leftover(entry) || entry.filename() == "lost+found";
  };
  if (!fs::exists(destination)) return;
  if (!fs::is_directory(destination) || !std::ranges::all_of(fs::directory_iterator(destination), is_ignored)) {
    refuse_to_overwrite(destination);
  }
}

fs::path resolve_destination(const fs::path& destination) {
  check_unused(destination);
  const fs::path resolved = fs::weakly_canonical(fs::absolute(destination));
  return resolved.has_filename() ? resolved : resolved.parent_path();
}

void clean_up_after_signal() {
  while (sem_wait(&signal_semaphore) != 0) {
  }
  staging_mutex.lock();  // never released: threads that then fail to write wait here instead of exiting first
  for (const fs::path& path : staging_paths) {
    // Once it is renamed, other threads can add nothing to it.
    const fs::path renamed = path.string() + "-removed";
    std::error_code ignored;
    fs::rename(path, renamed, ignored);
    fs::remove_all(renamed, ignored);
  }
  std::signal(received_signal, SIG_DFL);
  std::raise(received_signal);
}

}  // namespace

void replace_file(const fs::path& path, std::string_view bytes) {
  const StagingPath staging(path);
  write_file(staging.get_path(), bytes);
  rename_durably(staging.get_path(), path);
}

StagingPath::StagingPath(const fs::path& destination) : path_(get_staging_path(destination)) {
  const std::scoped_lock lock(staging_mutex);
  staging_paths.insert(path_);
}

StagingPath::~StagingPath() {
  const std::scoped_lock lock(staging_mutex);
  std::error_code ignored;
  fs::remove_all(path_, ignored);
  staging_paths.erase(staging_paths.find(path_));
}

void remove_staging_paths_on_signals() {
  sem_init(&signal_semaphore, 0, 0);
  std::thread(clean_up_after_signal).detach();
  for (const int signal : {SIGHUP, SIGINT, SIGTERM}) {
    const auto notify = [](int number) {
      received_signal = number;
      sem_post(&signal_semaphore);
    };
    if (std::signal(signal, notify) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
}

StagedFolder::StagedFolder(const fs::path& destination)
    : destination_(resolve_destination(destination)),
      is_inside_destination_(fs::exists(destination_)),
      staging_(is_inside_destination_ ? destination_ / "output" : destination_) {
  remove_abandoned(is_inside_destination_ ? destination_ / "output" : destination_);
  create_folder(path());
}

void StagedFolder::commit() {
  sync_directory(path());
  if (!is_inside_destination_) return rename_durably(path(), destination_);
  check_unused(destination_);
  std::vector<fs::path> files{fs::directory_iterator(path()), fs::directory_iterator()};
  std::ranges::partition(files, [](const fs::path& file) { return file.filename() != "manifest.json"; });
  const std::scoped_lock lock(staging_mutex);  // a signal waits until all have moved
  for (const fs::path& file : files) rename_durably(file, destination_ / file.filename());
}

void StagedFolder::discard(const fs::path& folder) {
  rename_durably(folder, get_staging_path(folder));
  fs::remove_all(get_staging_path(folder));
}

bool StagedFolder::is_leftover(const fs::path& path) {
  const std::string name = path.filename();
  return name.starts_with('.') && name.find(kStagingMark) != std::string::npos;
}

}  // namespace convoy
