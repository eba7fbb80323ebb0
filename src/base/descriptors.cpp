#include "base/descriptors.h"

#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "base/errors.h"

namespace convoy {
namespace {

// After a failed call. Returns false if errno is a real error, and otherwise waits for `events`.
bool wait_to_retry(int descriptor, int16_t events) {
  if (errno != EINTR && errno != EAGAIN) return false;
  pollfd request{.fd = descriptor, .events = events, .revents = 0};
  poll(&request, 1, /*timeout=*/-1);
  return true;
}

}  // namespace

size_t read_descriptor(int descriptor, char* buffer, size_t size, const std::string& name) {
  while (true) {
    if (const ssize_t byte_count = read(descriptor, buffer, size); byte_count >= 0) return byte_count;
    if (!wait_to_retry(descriptor, POLLIN)) refuse("cannot read {}: {}", name, std::strerror(errno));
  }
}

void write_descriptor(int descriptor, std::string_view bytes, const std::string& name) {
  while (!bytes.empty()) {
    if (const ssize_t byte_count = write(descriptor, bytes.data(), bytes.size()); byte_count >= 0) {
      bytes.remove_prefix(byte_count);
    } else if (!wait_to_retry(descriptor, POLLOUT)) {
      fail("cannot write to {}: {}", name, std::strerror(errno));
    }
  }
}

}  // namespace convoy
