#include "base/parallel.h"

#include <omp.h>

#include <exception>
#include <mutex>

namespace convoy {

int thread_count() { return omp_get_max_threads(); }

void set_thread_count(int count) { omp_set_num_threads(count); }

int secure_threads(int wanted) {
  omp_set_dynamic(0);
  int granted = 0;
#pragma omp parallel num_threads(wanted) reduction(+ : granted)
  ++granted;
  return granted;
}

void parallel_for(size_t count, const std::function<void(size_t, int)>& work) {
  std::mutex mutex;
  std::exception_ptr error;
  size_t failed_index = count;
  const size_t chunk = 1 + count / 256;
#pragma omp parallel for schedule(dynamic, chunk) if (count > 1)
  for (size_t index = 0; index < count; ++index) {
    try {
      work(index, omp_get_thread_num());
    } catch (...) {
      const std::scoped_lock lock(mutex);
      if (index < failed_index) {
        failed_index = index;
        error = std::current_exception();
      }
    }
  }
  if (error) std::rethrow_exception(error);
}

}  // namespace convoy
