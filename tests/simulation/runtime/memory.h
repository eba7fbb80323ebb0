#pragma once

#include <cstddef>

namespace simulation {

// Whether the range lies within one allocation of cudaMalloc. It needs the runtime's lock.
bool is_device_memory(const void* start, size_t byte_count);

}  // namespace simulation
