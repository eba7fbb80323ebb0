// Dropout masks as a pure function of (seed, update, site, the row's key, column). They are never stored, and do not
// depend on the device, or on which rank or row holds a token.
#pragma once

#include "kernels/common.h"

namespace convoy::kernels {

struct Dropout {
  uint64_t seed = 0;
  const int32_t* update = nullptr;  // a pointer, so that a graph sees it change
  const int32_t* keys = nullptr;    // [rows], distinct among the tokens of one update on all ranks
  uint32_t site = 0;                // distinct for each use of dropout in the model
  uint32_t threshold = 0;           // the rate, in 65,536ths; at 0 the pointers may be null
};

struct Bits128 {
  uint32_t word[4];
};

constexpr uint32_t kPhiloxMultiplier0 = 0xD2511F53, kPhiloxMultiplier1 = 0xCD9E8D57;
constexpr uint32_t kPhiloxKeyStep0 = 0x9E3779B9, kPhiloxKeyStep1 = 0xBB67AE85;

// Philox4x32-10 (Salmon et al., "Parallel random numbers: as easy as 1, 2, 3", 2011).
[[gnu::always_inline]] CONVOY_HOST_DEVICE constexpr Bits128 philox(uint64_t key, Bits128 counter) {
  auto key_low = static_cast<uint32_t>(key), key_high = static_cast<uint32_t>(key >> 32);
  for (int round = 0; round < 10; ++round) {
    const uint64_t first = uint64_t{kPhiloxMultiplier0} * counter.word[0];
    const uint64_t second = uint64_t{kPhiloxMultiplier1} * counter.word[2];
    counter = {{static_cast<uint32_t>(second >> 32) ^ counter.word[1] ^ key_low, static_cast<uint32_t>(second),
                static_cast<uint32_t>(first >> 32) ^ counter.word[3] ^ key_high, static_cast<uint32_t>(first)}};
    key_low += kPhiloxKeyStep0;
    key_high += kPhiloxKeyStep1;
  }
  return counter;
}

// The mask of the eight columns from `column` (a multiple of 8): one Philox call, 16 bits a column.
class DropoutMask {
 public:
  static constexpr float kLevels = 65536.0F;

  [[gnu::always_inline]] CONVOY_HOST_DEVICE DropoutMask(const Dropout& dropout, int row, int column)
      : threshold_(dropout.threshold), scale_(kLevels / (kLevels - static_cast<float>(threshold_))) {
    if (threshold_ == 0) return;
    bits_ = philox(dropout.seed, {{static_cast<uint32_t>(column) / 8, static_cast<uint32_t>(dropout.keys[row]),
                                   dropout.site, static_cast<uint32_t>(*dropout.update)}});
  }

  // What column + i is multiplied by: 0 or 1 / (1 - rate).
  [[gnu::always_inline]] CONVOY_HOST_DEVICE float operator[](int i) const {
    const uint32_t draw = (bits_.word[i / 2] >> (i % 2 * 16)) & 0xFFFF;
    return draw >= threshold_ ? scale_ : 0.0F;
  }

 private:
  uint32_t threshold_;
  float scale_;
  Bits128 bits_{};
};

// output = input * mask, which is also its own backward pass.
template <class T>
struct ApplyDropout {
  const T* input;
  T* output;
  Dropout dropout;
  int32_t rows, width;
};

void run(const ApplyDropout<float>& args);
void run(const ApplyDropout<Bf16>& args, Stream stream);

}  // namespace convoy::kernels
