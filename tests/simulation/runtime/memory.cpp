// Device memory is host memory. It starts as NaNs, so that reading what was never written shows.
#include "simulation/runtime/memory.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <map>

#include "simulation/runtime/graphs.h"

namespace simulation {
namespace {

struct Allocation {
  size_t byte_count;
  bool is_pinned;
};

auto& get_allocations() {
  static auto* allocations = new std::map<const char*, Allocation>;
  return *allocations;
}

const Allocation* find_allocation(const void* pointer, size_t byte_count) {
  const auto* start = static_cast<const char*>(pointer);
  auto found = get_allocations().upper_bound(start);
  if (found == get_allocations().begin()) return nullptr;
  --found;
  return start + byte_count <= found->first + found->second.byte_count ? &found->second : nullptr;
}

// Memory that is never touched need not exist. The rest comes from malloc, where AddressSanitizer can watch it.
bool is_only_reserved(const Allocation& allocation) { return !allocation.is_pinned && !computes_values(); }

cudaError_t allocate(void** pointer, Allocation allocation) {
  const auto lock = lock_runtime();
  check_allowed_during_capture("allocating memory");
  Statistics& statistics = get_statistics();
  const size_t size = allocation.byte_count, device_bytes = allocation.is_pinned ? 0 : size;
  if (statistics.allocated_bytes + device_bytes > get_properties().totalGlobalMem) {
    return set_error(cudaErrorMemoryAllocation);
  }
  if (is_only_reserved(allocation)) {
    *pointer = mmap(nullptr, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  } else if (posix_memalign(pointer, 512, size) == 0) {
    constexpr size_t kMaxFilledBytes = 24 << 20;  // larger ones are mostly unused workspaces
    std::memset(*pointer, 0xFF, size <= kMaxFilledBytes ? size : 0);
  }
  get_allocations()[static_cast<char*>(*pointer)] = allocation;
  statistics.allocated_bytes += static_cast<int64_t>(device_bytes);
  statistics.peak_bytes = std::max(statistics.peak_bytes, statistics.allocated_bytes);
  if (statistics.graph_launch_count == 0 && statistics.capture_count <= 1)
    statistics.dry_step_bytes = statistics.peak_bytes;
  return cudaSuccess;
}

cudaError_t release(void* pointer) {
  if (pointer == nullptr) return cudaSuccess;
  auto lock = lock_runtime();
  check_allowed_during_capture("freeing memory");
  synchronize_device(lock);
  const Allocation allocation = get_allocations().extract(static_cast<char*>(pointer)).mapped();
  if (!allocation.is_pinned) get_statistics().allocated_bytes -= static_cast<int64_t>(allocation.byte_count);
  is_only_reserved(allocation) ? void(munmap(pointer, allocation.byte_count)) : std::free(pointer);
  return cudaSuccess;
}

}  // namespace

bool is_device_memory(const void* start, size_t byte_count) {
  const Allocation* allocation = find_allocation(start, byte_count);
  return allocation != nullptr && !allocation->is_pinned;
}

}  // namespace simulation

using namespace simulation;

extern "C" {

cudaError_t cudaMalloc(void** pointer, size_t size) { return allocate(pointer, {size, /*is_pinned=*/false}); }

cudaError_t cudaHostAlloc(void** pointer, size_t size, unsigned /*flags*/) {
  return allocate(pointer, {size, /*is_pinned=*/true});
}

cudaError_t cudaFree(void* pointer) { return release(pointer); }

cudaError_t cudaFreeHost(void* pointer) { return release(pointer); }

cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  const auto lock = lock_runtime();
  *total = get_properties().totalGlobalMem;
  return *free = *total - get_statistics().allocated_bytes, cudaSuccess;
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* pointer) {
  const auto lock = lock_runtime();
  const Allocation* allocation = find_allocation(pointer, 1);
  *attributes = {.type = cudaMemoryTypeUnregistered};
  if (allocation != nullptr) attributes->type = allocation->is_pinned ? cudaMemoryTypeHost : cudaMemoryTypeDevice;
  return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t size, cudaMemcpyKind kind, cudaStream_t stream) {
  auto lock = lock_runtime();
  const bool from_host = kind == cudaMemcpyHostToDevice, to_host = kind == cudaMemcpyDeviceToHost;
  if (is_device_memory(from, size) == from_host || is_device_memory(to, size) == to_host) {
    report_violation("a copy's direction does not match its memory, or it overruns an allocation");
  }
  if ((from_host || to_host) && stream != nullptr && stream->capture) report_violation("a capture has a host copy");
  if (to_host && !computes_values()) std::memset(to, 0, size);

  // Copies with memory that is not pinned are done with the host's side before they return.
  if (from_host && computes_values() && find_allocation(from, size) == nullptr) {
    enqueue_launch(stream, "a copy", [to, staged = std::string(static_cast<const char*>(from), size)] {
      std::ranges::copy(staged, static_cast<char*>(to));
    });
    return cudaSuccess;
  }
  enqueue_launch(stream, "a copy", [=] { std::memmove(to, from, size); });
  if (find_allocation(to, size) == nullptr) synchronize_stream(lock, stream);
  return cudaSuccess;
}

cudaError_t cudaMemsetAsync(void* to, int value, size_t size, cudaStream_t stream) {
  const auto lock = lock_runtime();
  if (size > 0 && !is_device_memory(to, size)) report_violation("a memset outside device memory");
  enqueue_launch(stream, "a memset", [=] { std::memset(to, value, size); });
  return cudaSuccess;
}

}  // extern "C"
