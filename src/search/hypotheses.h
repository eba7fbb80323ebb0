#pragma once

#include <span>
#include <string>
#include <vector>

#include "text/tokenizer.h"

namespace convoy {

struct Hypothesis {
  Tokens tokens;  // without the end mark
  double log_probability = 0, score = 0;
  std::string text;
  bool is_source_truncated = false, reached_max_length = false;
};

// Best first.
using Hypotheses = std::vector<Hypothesis>;

// Different tokens can spell the same text. The first of each text is kept.
void remove_duplicate_texts(Hypotheses& hypotheses);

// MBR decoding: moves the candidate most like the others to the front. Samples count equally, since their frequency
// already follows their probability; beam search's candidates are weighted by theirs.
void apply_mbr(Hypotheses& hypotheses, const std::string& similarity, bool are_samples);

// A line's hypotheses from those of its sentences. Each of the others differs from the best in one sentence.
Hypotheses join_beam_hypotheses(std::span<const Hypotheses> sentences, size_t count);
// Sample i joins each sentence's sample i.
Hypotheses join_samples(std::span<const Hypotheses> sentences, size_t count);

}  // namespace convoy
