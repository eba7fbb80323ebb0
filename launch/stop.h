#pragma once

#include <cstdint>

#include "base/files.h"
#include "base/stopwatch.h"

namespace convoy {

// As flags, so that ranks can combine theirs.
enum StopReason : std::uint8_t { kSignal = 1, kStopFile = 2, kOutOfTime = 4 };

struct StopDescription {
  const char *name, *phrase;  // "stop-file", "the STOP file"
};
StopDescription describe_stop(uint32_t reasons);

// From here on USR1, TERM, INT, PIPE and HUP ask for a stop instead of ending the process. A second INT still ends it.
void catch_stop_signals();

// "90", "90s", "30m", "12h" or "1d", or Slurm's "[D-]H:MM:SS", in seconds.
double parse_duration(const std::string& text);

// This rank's reasons to stop.
class StopRequests {
 public:
  // `time_limit` is in seconds from now; 0 is none. Slurm's end time applies too. Only one rank needs a `stop_file`.
  StopRequests(fs::path stop_file, double time_limit);

  // Cheap enough to call at every update.
  uint32_t reasons();

 private:
  fs::path stop_file_;
  double seconds_allowed_;
  Stopwatch since_start_, since_look_;
  uint32_t reasons_ = 0;
};

}  // namespace convoy
