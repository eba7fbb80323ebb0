#pragma once

#include <gtest/gtest.h>

#include "base/random.h"
#include "models/model.h"

namespace convoy {

inline Codec tiny_codec(const std::string& words = "a\nb\nc\nd\ne\n") {
  const auto tokenizer = load_word_tokenizer(words);
  return {{.tokenizer = "word"}, tokenizer, tokenizer};
}

struct NamedSettings {
  const char* name;
  ModelSettings settings;

  friend void PrintTo(const NamedSettings& named, std::ostream* out) { *out << named.name; }
};

// Between them they use every part, at widths that need padding too.
inline auto all_kinds_of_model() {
  return testing::Values(
      NamedSettings{"Lstm",
                    {.architecture = "lstm",
                     .width = 10,
                     .embedding = 6,
                     .encoder_layers = 1,
                     .decoder_layers = 2,
                     .tie_output = false}},
      NamedSettings{
          "Merge",
          {.architecture = "merge", .width = 10, .encoder_layers = 1, .decoder_layers = 1, .tie_output = false}},
      NamedSettings{"Attention",
                    {.architecture = "lstm",
                     .width = 16,
                     .encoder_layers = 2,
                     .decoder_layers = 2,
                     .bidirectional = true,
                     .attention = true,
                     .coverage = 0.5}},
      NamedSettings{"PointerLstm",
                    {.architecture = "lstm",
                     .width = 12,
                     .encoder_layers = 1,
                     .decoder_layers = 1,
                     .pointer = true,
                     .coverage = 0.5}},
      NamedSettings{"PreNorm", {.width = 16, .encoder_layers = 2, .decoder_layers = 2, .heads = 2}},
      NamedSettings{"PostNorm",
                    {.width = 18,
                     .encoder_layers = 1,
                     .decoder_layers = 2,
                     .share_embeddings = false,
                     .heads = 3,
                     .feed_forward = 21,
                     .norm = "post"}},
      NamedSettings{"PointerTransformer",
                    {.width = 16, .encoder_layers = 1, .decoder_layers = 1, .heads = 2, .pointer = true}});
}

// With weights far enough from their tame start that every path matters.
inline std::unique_ptr<Model> random_model(const ModelSettings& settings, Hardware hardware = {},
                                           const Codec& codec = tiny_codec(), uint64_t seed = 1) {
  auto model = std::make_unique<Model>(settings, codec, hardware, /*trainable=*/true);
  for (Parameter& parameter : model->parameters().all()) parameter.initial.spread = 0.6F;
  model->parameters().initialise(seed);
  return model;
}

// The gradient without its padding, which differs between precisions. Only the padding's is left in the model.
inline Tensor take_gradient(Model& model) {
  std::vector<Tensor> parts;
  for (const Parameter& parameter : model.parameters().all()) {
    const Tensor own = parameter.logical_in(model.parameters().gradient());
    parts.push_back(own.clone().flatten());
    own.zero_();
  }
  return at::cat(parts);
}

inline double relative_error(const Tensor& got, const Tensor& wanted) {
  return ((got - wanted).norm() / wanted.norm()).item<double>();
}

// "x" and "y" are outside the vocabulary.
inline std::vector<EncodedPair> tiny_pairs(const Codec& codec = tiny_codec()) {
  return {codec.encode_pair("a b x c a", "x a d"), codec.encode_pair("e", "e y b b c"),
          codec.encode_pair("y d d x", "d")};
}

}  // namespace convoy
