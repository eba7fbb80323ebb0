#pragma once

#include <array>

#include "base/random.h"
#include "text/codec.h"
#include "text/pair_reader.h"
#include "text/word_table.h"

namespace convoy {

// Learns a codec from cleaned training pairs: it counts their words, or trains SentencePiece on a sample.
class CodecLearner {
 public:
  // A `size` of 0 is chosen here. `text_bytes` is about how much text observe() will see.
  CodecLearner(CodecSettings settings, int size, std::string sentencepiece_model, int64_t text_bytes);

  // Refuses settings that cannot work, before any input is read.
  static void check(const CodecSettings& settings, int size, const std::string& sentencepiece_model);

  void observe(const std::vector<TextPair>& pairs);
  Codec finish(int64_t pairs);

 private:
  std::shared_ptr<const Tokenizer> learn(int side, int64_t pairs);

  CodecSettings settings_;
  int size_;
  std::string sentencepiece_model_;
  double sample_share_;
  Random random_{0};
  std::array<std::vector<WordCounts>, 2> counts_;  // by side and thread
  std::array<Strings, 2> samples_;
};

}  // namespace convoy
