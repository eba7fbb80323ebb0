#include "search/settings.h"

#include <algorithm>

#include "base/errors.h"
#include "base/serializer.h"
#include "text/tokenizer.h"

namespace convoy {

void SearchSettings::declare(Options& options) {
  options.add("beam", beam, "Hypotheses kept for each sentence; 1 is greedy search").at_least(1).at_most(kMaxBeamSize);
  options.add("length-penalty", length_penalty, "Rank by log-probability / length to this power").at_most(10);
  options.add("coverage-penalty", coverage_penalty, "The cost of attending to the same source words again");
  options.add("no-repeat-ngram", no_repeat_ngram, "Never repeat a run of this many tokens; 0 allows all");
  options
      .add("length-ratio", length_ratio,
           "An output has at most this many times its source's tokens, plus 10; fitted to the corpus")
      .at_most(kMaxTokens);
  options.add("min-length", min_length, "Of an output, in tokens").at_least(1).at_most(kMaxTokens - 1);
  options.add("max-length", max_length, "Of an output, in tokens, in place of --length-ratio; 0 leaves it to that");
  options.add("combine-limits", combine_limits,
              "Apply both --length-ratio and --max-length; on where the ratio is given");
  options.add("split-sentences", split_sentences,
              "Translate a line's sentences one at a time; on for a model trained on sentences");
  options.add("copy-untranslatable", copy_untranslatable,
              "Copy a line of only URLs, digits and punctuation; on unless the corpus has many such sources");
  options.add("sample", sample, "Draw outputs at random instead of searching");
  options.add("temperature", temperature, "Of sampling; lower is nearer to greedy").at_least(0.001);
  options.add("top-k", top_k, "Sample among this many likeliest tokens; 0 is all");
  options.add("top-p", top_p, "Sample among the likeliest tokens that make up this probability")
      .at_least(0.001)
      .at_most(1);
  options.add("seed", seed, "Of sampling");
  options.add("batch-size", batch_size, "Sentences searched together; 0 suits the device").unsaved();
}

void SearchSettings::serialize(Serializer& serializer) {
  serializer.field("beam", beam)
      .field("length-penalty", length_penalty)
      .field("coverage-penalty", coverage_penalty)
      .field("no-repeat-ngram", no_repeat_ngram)
      .field("length-ratio", length_ratio)
      .field("min-length", min_length)
      .field("max-length", max_length)
      .field("combine-limits", combine_limits)
      .field("split-sentences", split_sentences)
      .field("copy-untranslatable", copy_untranslatable)
      .field("sample", sample)
      .field("temperature", temperature)
      .field("top-k", top_k)
      .field("top-p", top_p)
      .field("seed", seed);
}

void SearchSettings::resolve_length_limits(const Options& options) {
  const Origin ratio_origin = options.get_origin("length-ratio");
  const Origin strongest = std::max(ratio_origin, options.get_origin("max-length"));
  if (strongest > std::max(Origin::kFitted, options.get_origin("combine-limits"))) {
    combine_limits = ratio_origin == strongest;
  }
  if (max_length > 0 && min_length > max_length) {
    refuse("{} contradicts {}", options.at("min-length").describe(), options.at("max-length").describe());
  }
}

int SearchSettings::longest_output(size_t source_tokens) const {
  const int by_ratio =
      std::max(min_length, static_cast<int>(length_ratio * static_cast<double>(source_tokens)) + kExtraOutputTokens);
  const int limit = max_length == 0 ? by_ratio : combine_limits ? std::min(by_ratio, max_length) : max_length;
  return std::min(limit, kMaxTokens - 1);
}

}  // namespace convoy
