// It is too early here for getenv, setenv or malloc.
#include "launch/startup.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/auxv.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <csignal>
#include <cstdio>
#include <span>
#include <string_view>

namespace convoy {
namespace {

struct sigaction inherited_hangup_action;

// Null if it is not set.
const char* find_variable(std::span<char*> variables, std::string_view name) {
  for (const std::string_view entry : variables) {
    if (entry.starts_with(name) && entry.substr(name.size()).starts_with('=')) return &entry[name.size()] + 1;
  }
  return nullptr;
}

// Otherwise the next file that is opened would take a closed descriptor's number, and receive the log. Reading a closed
// input and writing a closed output still fail.
void reserve_standard_descriptors() {
  for (const int descriptor : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(descriptor, F_GETFD) < 0) open("/dev/null", descriptor == STDOUT_FILENO ? O_RDONLY : O_WRONLY);
  }
}

bool is_binding_requested(std::span<char*> variables) {
  std::array<char, 1 << 16> buffer{};
  std::snprintf(buffer.data(), buffer.size(), "/proc/%d/cmdline", getppid());
  const int descriptor = open(buffer.data(), O_RDONLY);
  const std::string_view launcher_arguments(buffer.data(),
                                            std::max<ssize_t>(0, read(descriptor, buffer.data(), buffer.size())));
  close(descriptor);
  const auto mentions_binding = [](std::string_view text) {
    return std::ranges::any_of(
        std::array{"-bind-to", "-map-by", "-rankfile", "-cpu-", "binding_policy", "mapping_policy"},
        [&](const char* word) { return text.find(word) != std::string_view::npos; });
  };
  return mentions_binding(launcher_arguments) || std::ranges::any_of(variables, [&](std::string_view entry) {
           return (entry.starts_with("OMPI_MCA_") || entry.starts_with("PRTE_MCA_")) && mentions_binding(entry);
         });
}

// With one or two ranks, mpirun binds each to a single core by default. They take the launcher's cores instead, before
// OpenMP counts them.
void undo_default_binding(std::span<char*> variables) {
  const char* size_text = find_variable(variables, kMpirunSizeVariable);
  const std::string_view world_size = size_text != nullptr ? size_text : "";
  cpu_set_t cores;
  if ((world_size == "1" || world_size == "2") && !is_binding_requested(variables) &&
      sched_getaffinity(getppid(), sizeof cores, &cores) == 0) {
    sched_setaffinity(0, sizeof cores, &cores);
  }
}

// Open MPI brings in UCX, which spends 0.4 s hooking the memory calls as it loads. Only a launched job needs that, so
// any other process starts again with it switched off.
void skip_ucx_hooks(char** arguments, std::span<char*> variables) {
  static char setting[] = "UCX_MEM_EVENTS=no";
  std::array<char*, 4096> extended{setting};
  for (const char* name : {"UCX_MEM_EVENTS", kMpirunSizeVariable, kPmixRankVariable}) {
    if (find_variable(variables, name) != nullptr) return;
  }
  if (variables.size() + 2 > extended.size()) return;
  std::ranges::copy(variables, extended.begin() + 1);
  execve(std::bit_cast<const char*>(getauxval(AT_EXECFN)), arguments, extended.data());
}

void prepare_process(int /*argument_count*/, char** arguments, char** environment) {
  size_t variable_count = 0;
  while (environment[variable_count] != nullptr) ++variable_count;
  const std::span variables(environment, variable_count);
  skip_ucx_hooks(arguments, variables);
  reserve_standard_descriptors();
  undo_default_binding(variables);
  sigaction(SIGHUP, nullptr, &inherited_hangup_action);
}

[[gnu::used, gnu::section(".preinit_array")]] constexpr auto kBeforeTheLibraries = prepare_process;

}  // namespace

void restore_hangup_signal() { sigaction(SIGHUP, &inherited_hangup_action, nullptr); }

}  // namespace convoy
