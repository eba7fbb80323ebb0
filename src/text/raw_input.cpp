#include "text/raw_input.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstring>

#include "base/descriptors.h"
#include "base/errors.h"
#include "base/files.h"

namespace convoy {

RawInput::RawInput(const std::string& path) : name_(is_standard_input(path) ? "standard input" : path) {
  static std::atomic<bool> is_standard_input_taken = false;
  if (is_standard_input(path)) {
    if (is_standard_input_taken.exchange(true)) {
      refuse("standard input can be read only once; give the other input as a file");
    }
    return;
  }
  if (fs::is_directory(path)) refuse("{} is a folder; name a file", path);
  descriptor_ = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor_ < 0) {
    refuse("cannot read {}: {}", path, errno == ENOENT ? "there is no such file" : std::strerror(errno));
  }
}

RawInput::~RawInput() {
  if (descriptor_ != STDIN_FILENO) close(descriptor_);
}

bool RawInput::starts_with(std::string_view bytes) {
  for (char byte = 0; peeked_.size() < bytes.size() && read_descriptor(descriptor_, &byte, 1, name_) > 0;) {
    peeked_ += byte;
  }
  return peeked_.starts_with(bytes);
}

size_t RawInput::read(char* to, size_t size) {
  const size_t peeked_count = peeked_.copy(to, size);
  peeked_.erase(0, peeked_count);
  const size_t count = peeked_count + read_descriptor(descriptor_, to + peeked_count, size - peeked_count, name_);
  byte_count_ += static_cast<int64_t>(count);
  return count;
}

bool RawInput::ready() const {
  pollfd input{.fd = descriptor_, .events = POLLIN, .revents = 0};
  return poll(&input, 1, /*milliseconds=*/2) > 0;  // a short wait, or a busy pipe would give tiny batches
}

std::unique_ptr<ByteSource> open_live_input() { return std::make_unique<RawInput>("-"); }

}  // namespace convoy
