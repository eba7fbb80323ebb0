#pragma once

#include <stop_token>
#include <string>

namespace convoy {

std::string host_name();

// From /proc. `name` is empty if the process has ended.
struct ProcessInfo {
  std::string name;
  int parent_id = 0;
  std::string start_time;  // tells it from a later process with the same id
};
ProcessInfo read_process_info(int process_id);

// Returns false, at once, if the thread is asked to stop.
bool sleep_for(double seconds, const std::stop_token& stop = {});

// Stops glibc from returning large blocks to the kernel: for tensors, the page faults cost more than the arithmetic.
void keep_freed_memory();

}  // namespace convoy
