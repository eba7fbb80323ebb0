#include "base/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_color_sinks.h>
#include <unistd.h>

#include <mutex>
#include <utility>

namespace convoy::log {
namespace {

std::mutex warnings_mutex;
std::vector<std::string> warnings;

spdlog::logger& logger() {
  static spdlog::logger instance = [] {
    spdlog::logger made("convoy", std::make_shared<spdlog::sinks::stderr_color_sink_mt>());
    // On a terminal a line first wipes the progress bar, which is drawn again below it.
    made.set_pattern(isatty(STDERR_FILENO) != 0 ? "\r\033[K%^%H:%M:%S%$ %v" : "%Y-%m-%d %H:%M:%S %v");
    return made;
  }();
  return instance;
}

}  // namespace

void mute() { logger().set_level(spdlog::level::off); }

bool is_muted() { return !logger().should_log(spdlog::level::info); }

std::vector<std::string> take_warnings() {
  const std::scoped_lock lock(warnings_mutex);
  return std::exchange(warnings, {});
}

void write(Level level, const std::string& message) {
  if (level == Level::kWarning) {
    logger().warn("warning: {}", message);
    const std::scoped_lock lock(warnings_mutex);
    warnings.push_back(message);
  } else {
    logger().info("{}", message);
  }
}

}  // namespace convoy::log
