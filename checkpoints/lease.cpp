#include "checkpoints/lease.h"

#include <sys/stat.h>
#include <unistd.h>

#include <fstream>
#include <sstream>

#include "base/errors.h"
#include "base/log.h"
#include "base/process.h"
#include "base/stopwatch.h"
#include "base/strings.h"

namespace convoy {
namespace {

// Empty if the file is not there.
std::string content_of(const fs::path& path) { return (std::ostringstream() << std::ifstream(path).rdbuf()).str(); }

// Containers on one host number their processes apart.
std::string process_space() {
  std::error_code unknown;
  return "/" + fs::read_symlink("/proc/self/ns/pid", unknown).string();
}

// It tells a run from its copy, which has the same lease.
std::string get_directory_id(const fs::path& directory) {
  struct stat status{};
  stat(directory.c_str(), &status);
  return std::to_string(status.st_ino);
}

// A lease is "HOST SPACE PROCESS START DIRECTORY BEAT".
bool holder_lives(const fs::path& path, const std::string& lease, double stale_seconds) {
  const auto fields = words_of(lease);
  if (fields.size() == 6 && fields[0] == host_name() && fields[1] == process_space()) {
    return read_process_info(std::stoi(std::string(fields[2]))).start_time == fields[3] &&
           fields[4] == get_directory_id(path.parent_path());
  }
  log::info("Another job held {}; watching for up to {} whether it still does", path.string(),
            as_duration(stale_seconds));
  for (const Stopwatch watch; watch.seconds() < stale_seconds; sleep_for(0.1)) {
    if (const std::string now = content_of(path); now != lease) return !now.empty();
  }
  return false;
}

}  // namespace

Lease::Lease(const fs::path& run, double stale_seconds) : path_(run / "lease") {
  const std::string process = std::to_string(getpid());
  holder_ = fmt::format("{} {} {} {} {} ", host_name(), process_space(), process,
                        read_process_info(getpid()).start_time, get_directory_id(run));
  // The file appears with its content, and only if there is none: link() is atomic on shared file systems too.
  const fs::path offer = fmt::format("{}.{}.{}", path_.string(), host_name(), process);
  while (true) {
    write_file(offer, holder_ + "0");
    const int cause = link(offer.c_str(), path_.c_str()) == 0 ? 0 : errno;
    if (cause != 0 && !fs::exists(path_)) fs::rename(offer, path_);  // a file system without links
    const bool taken = cause == 0 || !fs::exists(offer);
    fs::remove(offer);
    if (taken) break;

    const std::string lease = content_of(path_);
    if (holder_lives(path_, lease, stale_seconds)) {
      const auto fields = words_of(lease);
      refuse("{} is in use by another job{}; let it end, or give another --run", run.string(),
             fields.size() >= 5 ? fmt::format(" (process {} on {})", fields[2], fields[0]) : "");
    }
    if (content_of(path_) == lease) fs::remove(path_);
  }

  refresher_ = std::jthread([this, stale_seconds](const std::stop_token& stop) {
    for (int64_t beat = 1; sleep_for(stale_seconds / 8, stop); ++beat) {
      if (!is_held()) continue;  // a read can fail for a moment
      // In place, and never shorter than before, so that a full disk does not stop it.
      std::fstream(path_, std::ios::in | std::ios::out) << holder_ << beat;
    }
  });
}

bool Lease::is_lease_file(const fs::path& path) {
  const std::string content = content_of(path);
  const auto fields = words_of(content);
  return content.empty() || (fields.size() >= 5 && fields[1].starts_with('/'));
}

Lease::~Lease() {
  refresher_ = {};
  std::error_code ignored;
  if (is_held()) fs::remove(path_, ignored);
}

bool Lease::is_held() const { return content_of(path_).starts_with(holder_); }

void Lease::check() const {
  constexpr int kRetryCount = 20;
  for (int retry = 0; retry < kRetryCount && content_of(path_).empty(); ++retry) sleep_for(0.1);
  if (!is_held()) {
    fail("{} is no longer this job's, so it writes nothing more; another job has the run", path_.string());
  }
}

}  // namespace convoy
