// Prints where a program's GPU time goes, CUDA graphs included. profiler.py builds it, and the CUDA driver loads it
// from CUDA_INJECTION64_PATH. A step runs from one launch of the kernel whose name contains KERNEL_MARK to the next,
// and the last KERNEL_STEPS of them are averaged.
#include <cupti.h>
#include <cxxabi.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace {

struct Launch {
  uint64_t start_ns, end_ns;
  const char* name;
};

struct Total {
  double nanoseconds = 0, launch_count = 0;
};

std::mutex launches_mutex;
std::vector<Launch> launches;

void provide_buffer(uint8_t** buffer, size_t* size, size_t* max_record_count) {
  *size = 16 << 20;
  *buffer = static_cast<uint8_t*>(std::aligned_alloc(8, *size));
  *max_record_count = 0;
}

void read_buffer(CUcontext /*context*/, uint32_t /*stream*/, uint8_t* buffer, size_t /*size*/, size_t used_bytes) {
  const std::scoped_lock lock(launches_mutex);
  for (CUpti_Activity* record = nullptr; cuptiActivityGetNextRecord(buffer, used_bytes, &record) == CUPTI_SUCCESS;) {
    if (record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) {
      const auto* kernel = reinterpret_cast<CUpti_ActivityKernel10*>(record);
      launches.push_back({kernel->start, kernel->end, kernel->name});
    } else if (record->kind == CUPTI_ACTIVITY_KIND_MEMCPY) {
      const auto* copy = reinterpret_cast<CUpti_ActivityMemcpy6*>(record);
      launches.push_back({copy->start, copy->end, "(copy)"});
    } else if (record->kind == CUPTI_ACTIVITY_KIND_MEMSET) {
      const auto* fill = reinterpret_cast<CUpti_ActivityMemset4*>(record);
      launches.push_back({fill->start, fill->end, "(memset)"});
    }
  }
  std::free(buffer);
}

std::string format_kernel_name(const char* symbol) {
  const std::unique_ptr<char, void (*)(void*)> demangled(abi::__cxa_demangle(symbol, nullptr, nullptr, nullptr),
                                                         std::free);
  std::string name = demangled ? demangled.get() : symbol;
  for (const std::string_view part : {"void ", "convoy::kernels::", "(anonymous namespace)::", "at::native::"}) {
    for (size_t index = 0; (index = name.find(part)) != std::string::npos;) name.erase(index, part.size());
  }
  return name.substr(0, std::min<size_t>(name.find('('), 80));
}

// Kernels overlap, across streams and while one waits for its predecessor. Each moment is counted for the running
// kernel that started first, so the rows add up to the time for which the GPU is busy.
void print_totals(std::span<const Launch> steps, double step_count, uint64_t end_ns) {
  std::map<std::string, Total> totals;
  uint64_t counted_until_ns = 0;
  double busy_ns = 0;
  for (const Launch& launch : steps) {
    const uint64_t start_ns = std::max(launch.start_ns, counted_until_ns);
    counted_until_ns = std::max(launch.end_ns, start_ns);
    Total& total = totals[launch.name[0] == '(' ? launch.name : format_kernel_name(launch.name)];
    total = {total.nanoseconds + (counted_until_ns - start_ns), total.launch_count + 1};
    busy_ns += counted_until_ns - start_ns;
  }
  std::vector<std::pair<std::string, Total>> rows(totals.begin(), totals.end());
  std::ranges::sort(rows, std::greater(), [](const auto& row) { return row.second.nanoseconds; });
  std::fprintf(stderr,
               "%.0f steps of %.1f us and %.1f launches; the GPU is busy for %.1f us\n      us  launches  kernel\n",
               step_count, (end_ns - steps[0].start_ns) / 1e3 / step_count, steps.size() / step_count,
               busy_ns / 1e3 / step_count);
  for (const auto& [name, total] : rows) {
    std::fprintf(stderr, "%8.1f  %8.1f  %s\n", total.nanoseconds / 1e3 / step_count, total.launch_count / step_count,
                 name.c_str());
  }
}

void print_profile() {
  cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  const std::scoped_lock lock(launches_mutex);
  std::ranges::sort(launches, {}, &Launch::start_ns);
  std::vector<size_t> marks;
  for (size_t i = 0; i < launches.size(); ++i) {
    if (std::string_view(launches[i].name).find(std::getenv("KERNEL_MARK")) != std::string::npos) marks.push_back(i);
  }
  if (marks.size() < 2) return void(std::fputs("KERNEL_MARK names no kernel that ran twice\n", stderr));
  const size_t step_count = std::min<size_t>(std::stoul(std::getenv("KERNEL_STEPS")), marks.size() - 1);
  const size_t first = marks[marks.size() - 1 - step_count], last = marks.back();
  print_totals(std::span(launches).subspan(first, last - first), step_count, launches[last].start_ns);
}

}  // namespace

extern "C" int InitializeInjection() {
  cuptiActivityRegisterCallbacks(provide_buffer, read_buffer);
  for (const auto kind :
       {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_KIND_MEMSET}) {
    cuptiActivityEnable(kind);
  }
  std::atexit(print_profile);
  return 1;
}
