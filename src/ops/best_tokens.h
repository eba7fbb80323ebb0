#pragma once

#include "ops/tensor.h"

namespace convoy::ops {

// A model's scores for the next token, one row for each hypothesis.
struct NextTokens {
  Tensor scores;  // [rows, at least `vocabulary`]
  int vocabulary = 0;
  bool normalised = false;  // whether they are log-probabilities rather than logits

  // [rows, vocabulary], in at least fp32.
  Tensor log_probabilities() const;
};

// A token is banned in a row if kinds[token] and bans[row], both uint8 flags, have one in common.
struct Bans {
  Tensor kinds, bans;

  // Sets banned tokens' log-probabilities to minus infinity.
  Tensor applied_to(const Tensor& log_probabilities) const;
};

struct BestTokens {
  Tensor log_probabilities, tokens;  // fp32 and int64 [rows, count], best first
};

// For a larger count, best_tokens sorts a copy of the scores.
constexpr int kMaxKernelTokenCount = 128;

BestTokens best_tokens(const NextTokens& next, const Bans& bans, int count);

}  // namespace convoy::ops
