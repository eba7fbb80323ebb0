#pragma once

#include "kernels/common.h"

namespace convoy::kernels {

// Each row's `count` likeliest allowed tokens, best first, with their log-probabilities among all tokens. Ties go to
// the lower token. Places that no allowed token fills get token 0 and minus infinity.
template <class T>
struct BestTokens {
  const T* logits;           // [rows, stride]
  const uint8_t* kinds;      // [stride]: a flag for each token's kind
  const uint8_t* bans;       // [rows]: the kinds that are not allowed
  int64_t* tokens;           // [rows, count]
  float* log_probabilities;  // [rows, count]
  int32_t rows, vocabulary, stride, count;
  bool normalised;  // the logits are log-probabilities already
};

void run(const BestTokens<float>& args);
void run(const BestTokens<Bf16>& args, Stream stream);

}  // namespace convoy::kernels
