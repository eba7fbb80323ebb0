// Cross-entropy with label smoothing (as PyTorch defines it) and its gradient, in one kernel.
#pragma once

#include "kernels/common.h"

namespace convoy::kernels {

template <class T>
struct CrossEntropy {
  T* logits;                   // [rows, stride]; becomes the gradient of the summed loss / *token_count
  const int32_t* targets;      // [rows], below vocabulary; negative marks a spare row, which gives zeros
  const int32_t* token_count;  // real targets in the whole update
  float* nll;                  // [rows]: the loss without smoothing
  float* hits;                 // [rows]: 1 where the first largest logit is the target's
  int32_t rows, vocabulary;
  int32_t stride;  // columns past vocabulary may hold anything, and get gradient 0
  float smoothing;
};

void run(const CrossEntropy<float>& args);
void run(const CrossEntropy<Bf16>& args, Stream stream);

}  // namespace convoy::kernels
