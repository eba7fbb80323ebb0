#include "ops/dropout.h"

#include <ATen/ops/stack.h>

#include <cmath>

#include "ops/backprop.h"
#include "ops/forms.h"
#include "ops/launch.h"

namespace convoy::ops {
namespace {

constexpr int64_t kLowWord = 0xFFFFFFFF;

Tensor low_word(const Tensor& x) { return x.bitwise_and(kLowWord); }
Tensor high_word(const Tensor& x) { return low_word(x.bitwise_right_shift(32)); }

// kernels::philox on tensors of 32-bit words, held in int64.
std::array<Tensor, 4> philox(uint64_t key, std::array<Tensor, 4> counter) {
  auto key_low = static_cast<uint32_t>(key), key_high = static_cast<uint32_t>(key >> 32);
  for (int round = 0; round < 10; ++round) {
    const Tensor first = counter[0] * int64_t{kernels::kPhiloxMultiplier0},
                 second = counter[2] * int64_t{kernels::kPhiloxMultiplier1};
    counter = {high_word(second) ^ counter[1] ^ int64_t{key_low}, low_word(second),
               high_word(first) ^ counter[3] ^ int64_t{key_high}, low_word(first)};
    key_low += kernels::kPhiloxKeyStep0;
    key_high += kernels::kPhiloxKeyStep1;
  }
  return counter;
}

Tensor masked(const Tensor& x, const DropoutSite& site) {
  Tensor output = x.new_empty(x.sizes());
  launch(x, [&]<class T>() {
    return kernels::ApplyDropout<T>{.input = raw(x),
                                    .output = raw(output),
                                    .dropout = site.for_kernel(),
                                    .rows = extent(x, 0),
                                    .width = extent(x, 1)};
  });
  return output;
}

}  // namespace

kernels::Dropout DropoutSite::for_kernel() const { return {seed, raw(update), raw(keys), site, threshold}; }

Tensor DropoutSite::applied_to(const Tensor& x) const {
  if (threshold == 0) return x;
  const Tensor groups = at::arange((x.size(1) + 7) / 8, keys.options().dtype(at::kLong));
  Tensors draws;
  for (const Tensor& word : philox(seed, {groups, keys.to(at::kLong).unsqueeze(1), groups.new_full({1}, int64_t{site}),
                                          update.to(at::kLong)})) {
    draws.insert(draws.end(), {word.bitwise_and(0xFFFF), word.bitwise_right_shift(16)});
  }
  const Tensor kept = at::stack(draws, 2).flatten(1).narrow(1, 0, x.size(1)) >= int64_t{threshold};
  return x * kept * (kernels::DropoutMask::kLevels / (kernels::DropoutMask::kLevels - static_cast<float>(threshold)));
}

Noise::Noise(uint64_t seed, double rate, const Batch& batch)
    : next_{.seed = seed,
            .update = batch.update,
            .threshold = static_cast<uint32_t>(std::lround(rate * kernels::DropoutMask::kLevels))} {}

DropoutSite Noise::next(const Rows& rows) {
  ++next_.site;
  next_.keys = rows.keys;
  return next_;
}

Tensor dropout(const Tensor& x, const DropoutSite& site) {
  if (site.threshold == 0 || !uses_kernel(Op::kDropout, x, unless_aligned(x.size(1)))) return site.applied_to(x);
  return differentiable({x}, {}, {masked(x, site)},
                        [site](const Tensors& d) { return Tensors{masked(d[0], site)}; })[0];
}

}  // namespace convoy::ops
