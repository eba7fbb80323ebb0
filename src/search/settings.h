#pragma once

#include "base/options.h"

namespace convoy {

constexpr int kMaxBeamSize = 1000, kExtraOutputTokens = 10;

struct SearchSettings {
  int beam = 5;
  // Finished hypotheses are ranked by (log_probability - coverage_penalty * repeated attention) /
  // length^length_penalty.
  double length_penalty = 1, coverage_penalty = 0;
  int no_repeat_ngram = 0;
  // An output has at most max_length tokens or, if that is 0, length_ratio * the source's tokens + kExtraOutputTokens.
  double length_ratio = 3;
  int min_length = 1, max_length = 0;
  bool combine_limits = false;  // apply both

  // Training fits these to its corpus.
  bool split_sentences = false, copy_untranslatable = false;

  // With sampling, `beam` is the number of independent samples.
  bool sample = false;
  double temperature = 1, top_p = 1;
  int top_k = 0;
  int64_t seed = 1;

  int batch_size = 0;

  void declare(Options& options);
  void serialize(Serializer& serializer);
  // Once `options`, which declares these settings, has all of its values.
  void resolve_length_limits(const Options& options);
  // In tokens, without the end mark.
  int longest_output(size_t source_tokens) const;
};

}  // namespace convoy
