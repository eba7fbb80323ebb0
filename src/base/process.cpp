#include "base/process.h"

#include <malloc.h>
#include <unistd.h>

#include <array>
#include <condition_variable>
#include <fstream>
#include <mutex>

#include "base/strings.h"

namespace convoy {

std::string host_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

ProcessInfo read_process_info(int process_id) {
  std::string status;
  std::getline(std::ifstream("/proc/" + std::to_string(process_id) + "/stat"), status, '\0');
  const size_t name_begin = status.find('(') + 1, name_end = status.rfind(')');
  const auto fields = words_of(std::string_view(status).substr(name_end + 1));
  if (fields.size() < 20 || fields[0] == "Z") return {};
  return {status.substr(name_begin, name_end - name_begin), std::stoi(std::string(fields[1])), std::string(fields[19])};
}

bool sleep_for(double seconds, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, std::chrono::duration<double>(seconds), [] { return false; });
  return !stop.stop_requested();
}

void keep_freed_memory() {
  mallopt(M_TRIM_THRESHOLD, -1);
  mallopt(M_MMAP_MAX, 0);
}

}  // namespace convoy
