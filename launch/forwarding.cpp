#include "launch/forwarding.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/errors.h"
#include "base/process.h"
#include "base/stopwatch.h"

namespace convoy {
namespace {

bool is_mpirun(const ProcessInfo& process) {
  return process.name == "prterun" || process.name == "orterun" || process.name.starts_with("mpirun") ||
         process.name.starts_with("mpiexec");
}

bool is_regular_file(int descriptor) {
  struct stat status{};
  return fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode);
}

}  // namespace

bool is_forwarded_remotely(int descriptor) {
  if (is_regular_file(descriptor)) return false;
  for (ProcessInfo process = read_process_info(getppid()); !process.name.empty() && !is_mpirun(process);
       process = read_process_info(process.parent_id)) {
    if (process.name == "prted" || process.name == "orted" || process.name == "slurmstepd") return true;
  }
  return false;
}

ForwardedOutput::ForwardedOutput() {
  // A wrapper between the two could send the output elsewhere.
  if (is_regular_file(STDOUT_FILENO) || !is_mpirun(read_process_info(getppid()))) return;
  const fs::path path = fmt::format("/proc/{}/fd/1", getppid());
  std::error_code error;
  const uintmax_t size = fs::file_size(path, error);
  if (error && fs::read_symlink(path, error) != "/dev/full") return;
  path_ = path;
  initial_size_ = fs::is_regular_file(path) ? size : 0;
}

void ForwardedOutput::wait_until_written(uintmax_t byte_count) const {
  constexpr double kTimeoutSeconds = 60;
  if (path_.empty()) return;
  const auto is_disk_full = [&] { return !fs::is_regular_file(path_) || fs::space(path_).available == 0; };
  const auto get_size = [&] { return fs::is_regular_file(path_) ? fs::file_size(path_) : 0; };
  for (const Stopwatch watch; get_size() < initial_size_ + byte_count; sleep_for(0.002)) {
    if (watch.seconds() > (is_disk_full() ? 1 : kTimeoutSeconds)) {
      fail("mpirun did not write all of the output to {}; is the disk or the quota full?",
           fs::read_symlink(path_).string());
    }
  }
}

}  // namespace convoy
