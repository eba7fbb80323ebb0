#pragma once

#include <cstdint>
#include <functional>

namespace convoy {

// The threads that parallel_for uses.
int thread_count();
void set_thread_count(int count);

// How many of `wanted` threads the calling thread's parallel regions will get, every time. oneDNN must be told no more:
// it silently leaves out the work of those that OpenMP withholds, as it may under OMP_THREAD_LIMIT or OMP_DYNAMIC.
int secure_threads(int wanted);

// Calls work(index, thread) for each index below `count`, in any order. If calls throw, the lowest index's error wins.
void parallel_for(size_t count, const std::function<void(size_t index, int thread)>& work);

}  // namespace convoy
