// The log, on standard error.
#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <string>
#include <vector>

namespace convoy::log {

enum class Level : std::uint8_t { kInfo, kWarning };

// Silences this process's log: of several ranks, only one reports.
void mute();
bool is_muted();
// The warnings since the last call, muted or not.
std::vector<std::string> take_warnings();

void write(Level level, const std::string& message);

template <class... Args>
void info(fmt::format_string<Args...> message, Args&&... args) {
  write(Level::kInfo, fmt::format(message, std::forward<Args>(args)...));
}

template <class... Args>
void warn(fmt::format_string<Args...> message, Args&&... args) {
  write(Level::kWarning, fmt::format(message, std::forward<Args>(args)...));
}

}  // namespace convoy::log
