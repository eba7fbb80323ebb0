#include "models/settings.h"

#include "base/serializer.h"
#include "models/architectures.h"

namespace convoy {

void ModelSettings::declare(Options& options) {
  options.add("architecture", architecture, "The kind of encoder and decoder").one_of(architecture_names());
  options.add("width", width, "Of the layers").at_least(1).at_most(16384);
  options.add("embedding", embedding, "The width of an LSTM's embeddings; 0 is --width").at_most(16384);
  options.add("encoder-layers", encoder_layers, "The encoder's depth").at_least(1).at_most(256);
  options.add("decoder-layers", decoder_layers, "The decoder's depth").at_least(1).at_most(256);
  options.add("share-embeddings", share_embeddings, "With a joint vocabulary, use one embedding for both sides");
  options.add("tie-output", tie_output, "Use the target's embedding as the output layer");
  options.add("heads", heads, "A Transformer's attention heads").at_least(1);
  options.add("feed-forward", feed_forward, "A Transformer's inner width; 0 is four times --width").at_most(131072);
  options.add("norm", norm, "Whether a Transformer normalises before or after each sublayer").one_of({"pre", "post"});
  options.add("bidirectional", bidirectional, "An LSTM encoder reads both ways, each with half the width");
  options.add("attention", attention, "An LSTM decoder attends to the source");
  options.add("pointer", pointer, "Let the model copy source words, even those outside the vocabulary");
  options.add("coverage", coverage, "The weight of a loss for attending to the same source words again");
  options.add("dropout", dropout, "The share of activations dropped in training").at_most(0.99).adjustable();
  options.add("label-smoothing", label_smoothing, "The share of each target spread over the vocabulary").at_most(0.99);
}

void ModelSettings::serialize(Serializer& serializer) {
  serializer.field("architecture", architecture)
      .field("width", width)
      .field("embedding", embedding)
      .field("encoder-layers", encoder_layers)
      .field("decoder-layers", decoder_layers)
      .field("share-embeddings", share_embeddings)
      .field("tie-output", tie_output)
      .field("heads", heads)
      .field("feed-forward", feed_forward)
      .field("norm", norm)
      .field("bidirectional", bidirectional)
      .field("attention", attention)
      .field("pointer", pointer)
      .field("coverage", coverage)
      .field("dropout", dropout)
      .field("label-smoothing", label_smoothing);
}

}  // namespace convoy
