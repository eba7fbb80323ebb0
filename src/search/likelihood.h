// What a model thinks of given pairs.
#pragma once

#include <stop_token>

#include "models/model.h"
#include "text/pair_reader.h"

namespace convoy {

struct Likelihood {
  double log_probability = 0;
  int64_t tokens = 0, hits = 0;  // of the target, with its end mark
  int64_t unknown_count = 0;     // words that the model scored as the unknown token
  bool is_source_truncated = false, is_target_truncated = false;

  // Sums the log-probabilities, tokens and hits.
  Likelihood& operator+=(const Likelihood& other);
  // The unknown token is likely because it stands for all OOV words. Here each is one of a million.
  double get_text_log_probability() const;
};

// For pairs of cleaned text. If asked to stop, it returns what it has.
std::vector<Likelihood> likelihoods(const Model& model, const std::vector<TextPair>& pairs,
                                    const std::stop_token& stop = {});

// {"source": tokens, "target": tokens, "weights": a row for each target token}, or null if the model has no attention.
Json attention_map(const Model& model, const TextPair& pair);

}  // namespace convoy
