// Loops that the compiler vectorises. A function marked CONVOY_SIMD is built for several instruction sets and picks one
// at start-up; what it calls in its loops must be inlined.
#pragma once

#include <algorithm>
#include <bit>
#include <cfloat>

#include "kernels/dropout.h"

#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
#define CONVOY_SIMD __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#else
#define CONVOY_SIMD
#endif
#define CONVOY_INLINE [[gnu::always_inline]] inline

namespace convoy::kernels {

// Below this many elements, waking other threads costs more than it saves.
constexpr int64_t kWorthThreads = 16384;

template <class T>
CONVOY_INLINE T* row_of(T* matrix, int64_t row, int64_t stride) {
  return matrix + row * stride;
}

// To a relative 3e-7. The argument is held to [-60, 60], so that neither the result nor its products are subnormal.
CONVOY_INLINE float fast_exp(float x) {
  constexpr float kRounder = 12582912.0F;  // adding 1.5 * 2^23 leaves the nearest whole number in the low bits
  x = x < -60 ? -60 : x;
  x = x > 60 ? 60 : x;
  const float shifted = x * 1.44269504F + kRounder, whole = shifted - kRounder;
  const float r = x - whole * 0.693359375F + whole * 2.12194440e-4F;
  const float series =
      1 + r * (1 + r * (0.49999994F + r * (0.16666521F + r * (0.04166839F + r * (0.00836871F + r * 0.00138146F)))));
  return series * __builtin_bit_cast(float, (__builtin_bit_cast(uint32_t, shifted) + 127) << 23);
}

CONVOY_INLINE float sigmoid(float x) { return 1 / (1 + fast_exp(-x)); }
CONVOY_INLINE float fast_tanh(float x) { return 2 * sigmoid(2 * x) - 1; }

// Combines term(0) to term(count - 1) in many lanes at once: one running vector would wait on its own latency.
template <class Term, class Combine>
CONVOY_INLINE float reduce(int count, float start, Term term, Combine combine) {
  constexpr int kLanes = 32;
  float lanes[kLanes];
  for (float& lane : lanes) lane = start;
  int i = 0;
  for (; i + kLanes <= count; i += kLanes) {
#pragma omp simd
    for (int lane = 0; lane < kLanes; ++lane) lanes[lane] = combine(lanes[lane], term(i + lane));
  }
#pragma omp simd
  for (int lane = 0; lane < count - i; ++lane) lanes[lane] = combine(lanes[lane], term(i + lane));
#pragma GCC unroll 5
  for (int half = kLanes / 2; half > 0; half /= 2) {
    for (int lane = 0; lane < half; ++lane) lanes[lane] = combine(lanes[lane], lanes[lane + half]);
  }
  return lanes[0];
}

template <class Term>
CONVOY_INLINE float sum_of(int count, Term term) {
  return reduce(count, 0, term, [](float a, float b) { return a + b; });
}

CONVOY_INLINE float max_of(const float* values, int count) {
  return reduce(count, -FLT_MAX, [=](int i) { return values[i]; }, [](float a, float b) { return a > b ? a : b; });
}

// values[i] *= the dropout mask of that row.
void drop_row(const Dropout& dropout, int row, float* values, int width);

}  // namespace convoy::kernels
