// From a user's files to a corpus, streaming, on all cores. The result does not depend on their number.
#pragma once

#include <optional>

#include "sharding/hold_out.h"
#include "sharding/selection.h"
#include "text/codec.h"
#include "text/pair_reader.h"

namespace convoy {

struct PrepareSettings {
  FileSets train, valid, test;
  std::string weights, out;
  InputSettings input;
  CodecSettings codec;
  int vocab_size = 0;
  std::string sentencepiece_model;
  HoldOutSettings hold_out;
  FilterSettings filters;
  int shards = 0, threads = 0;

  void declare(Options& options);
};

// `recipe` is the text that the corpus remembers. A given `codec` is used instead of a new one. Returns a summary for
// the user.
std::string prepare_corpus(const PrepareSettings& settings, const std::string& recipe,
                           const std::optional<Codec>& codec);

}  // namespace convoy
