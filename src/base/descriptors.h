// Reading and writing pipes and terminals, which a signal can interrupt and another process can make non-blocking.
#pragma once

#include <string>
#include <string_view>

namespace convoy {

// Waits for at least one byte, and returns 0 only at the end. `name` is for errors.
size_t read_descriptor(int descriptor, char* buffer, size_t size, const std::string& name);

// Writes all of `bytes`, or throws.
void write_descriptor(int descriptor, std::string_view bytes, const std::string& name);

}  // namespace convoy
