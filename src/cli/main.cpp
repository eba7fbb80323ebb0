#include <csignal>

#include "base/log.h"
#include "base/staging.h"
#include "cli/command.h"
#include "launch/startup.h"
#include "launch/stop.h"

namespace convoy {
namespace {

std::string describe(const std::exception& error) {
  const std::string message = error.what();
  for (const char* sign : {"bad_alloc", "can't allocate memory", "out of memory"}) {
    if (message.find(sign) != std::string::npos) {
      return "out of memory; lower --pass-tokens in training, or --batch-size, --beam or --max-length in a search, or "
             "ask for more memory";
    }
  }
  return message.substr(0, message.find("\nException raised from"));  // LibTorch appends a backtrace
}

ExitStatus dispatch(const World& world, int argc, char** argv) {
  if (!world.leads()) log::mute();
  const Commands commands = make_commands();
  Command* command = parse_arguments(commands, argc, argv, /*print=*/world.leads());
  if (command == nullptr) return kDone;
  world.check_launch();
  if (!world.leads() && !command->uses_all_ranks()) return kDone;

  command->assign_arguments();
  if (!command->uses_all_ranks()) return command->run(world.isolate_rank());
  const ExitStatus status = command->run(world);
  world.report_warnings();
  return status;
}

}  // namespace
}  // namespace convoy

int main(int argc, char** argv) {
  using namespace convoy;
  // Before MPI starts, which can take seconds: a job may be told to stop at any moment.
  restore_hangup_signal();
  argc > 1 && std::string_view(argv[1]) == "train" ? catch_stop_signals() : remove_staging_paths_on_signals();
  std::signal(SIGXFSZ, SIG_IGN);  // a write past a quota then fails with a cause
  const World world;
  try {
    return dispatch(world, argc, argv);
  } catch (const InputError& error) {
    world.abort(error.what(), kBadInput);
  } catch (const std::exception& error) {
    world.abort(describe(error), kFailed);
  }
}
