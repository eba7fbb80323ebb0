#pragma once

#include <string>

#include "base/options.h"

namespace convoy {

// The defaults make a Transformer that suits about 100,000 pairs.
struct ModelSettings {
  std::string architecture = "transformer";
  int width = 256;
  int embedding = 0;  // 0 is `width`
  int encoder_layers = 3, decoder_layers = 3;
  bool share_embeddings = true, tie_output = true;

  int heads = 4;
  int feed_forward = 0;  // 0 is 4 * width
  std::string norm = "pre";

  bool bidirectional = false, attention = false;

  bool pointer = false;
  // The loss gains coverage * sum over source tokens of min(attention now, attention so far) (See et al. 2017).
  double coverage = 0;
  double dropout = 0.1, label_smoothing = 0.1;

  void declare(Options& options);
  void serialize(Serializer& serializer);
  int embedding_width() const { return embedding > 0 ? embedding : width; }
};

}  // namespace convoy
