#include "launch/stop.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <csignal>
#include <ctime>
#include <regex>

#include "base/errors.h"
#include "base/strings.h"

namespace convoy {
namespace {

std::atomic<bool> signalled = false;

// The seconds of training left by Slurm's end time, with a margin for saving.
double seconds_before_job_ends() {
  const std::string end = environment_variable("SLURM_JOB_END_TIME");
  const double left = std::strtod(end.c_str(), nullptr) - static_cast<double>(std::time(nullptr));
  return left > 0 ? left - std::min(60.0, left / 4) : INFINITY;
}

}  // namespace

StopDescription describe_stop(uint32_t reasons) {
  if ((reasons & kStopFile) != 0) return {"stop-file", "the STOP file"};
  if ((reasons & kSignal) != 0) return {"signal", "a signal"};
  return {"time-limit", "the time limit"};
}

void catch_stop_signals() {
  struct sigaction action{};
  action.sa_handler = [](int /*signal*/) { signalled = true; };
  for (const int signal : {SIGUSR1, SIGTERM, SIGINT, SIGPIPE, SIGHUP}) {
    if (signal == SIGHUP && std::signal(SIGHUP, SIG_IGN) == SIG_IGN) continue;  // under nohup
    action.sa_flags = static_cast<int>(signal == SIGINT ? SA_RESTART | SA_RESETHAND : SA_RESTART);
    sigaction(signal, &action, nullptr);
  }
}

double parse_duration(const std::string& text) {
  std::smatch parts;
  const auto number = [&](int part) { return std::strtod(parts.str(part).c_str(), nullptr); };
  if (std::regex_match(text, parts, std::regex(R"((\d+\.?\d*) ?([smhd]?))"))) {
    return number(1) * (parts[2] == "d" ? 86400 : parts[2] == "h" ? 3600 : parts[2] == "m" ? 60 : 1);
  }
  if (std::regex_match(text, parts, std::regex(R"((?:(\d+)-)?(\d+):(\d\d):(\d\d))"))) {
    return ((number(1) * 24 + number(2)) * 60 + number(3)) * 60 + number(4);
  }
  refuse("{} is not a duration; write it like 90s, 30m, 12h or 11:30:00", excerpt(text));
}

StopRequests::StopRequests(fs::path stop_file, double time_limit)
    : stop_file_(std::move(stop_file)),
      seconds_allowed_(std::min<double>(time_limit > 0 ? time_limit : INFINITY, seconds_before_job_ends())) {}

uint32_t StopRequests::reasons() {
  if (signalled) reasons_ |= kSignal;
  if (since_start_.seconds() > seconds_allowed_) reasons_ |= kOutOfTime;
  if (!stop_file_.empty() && since_look_.seconds() > 0.5) {  // a shared file system is slow to ask
    since_look_.restart();
    if (fs::exists(stop_file_)) reasons_ |= kStopFile;
  }
  return reasons_;
}

}  // namespace convoy
