// Errors are exceptions, caught once, in main. A message says where, what, and what to do.
#pragma once

#include <fmt/format.h>

#include <stdexcept>

namespace convoy {

enum ExitStatus : int { kDone = 0, kFailed = 1, kBadInput = 2, kRunAgain = 75 };

// The user's options or files are at fault.
struct InputError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// A file that Convoy stored is missing, or no longer what was written.
struct DamageError : InputError {
  using InputError::InputError;
};

template <class Error = InputError, class... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> message, Args&&... args) {
  throw Error(fmt::format(message, std::forward<Args>(args)...));
}

template <class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> message, Args&&... args) {
  throw std::runtime_error(fmt::format(message, std::forward<Args>(args)...));
}

}  // namespace convoy
