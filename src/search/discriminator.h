#pragma once

#include "search/frontier.h"

namespace convoy {

// Tells real targets from a model's own, given the source, and so reranks its n-best lists. It is logistic regression
// on hashed features of the two: small, and trained in seconds.
class Discriminator {
 public:
  struct Example {
    EncodedPair pair;  // with the real target
    Hypotheses generated;
  };

  Discriminator(const std::vector<Example>& examples, const Codec& codec);
  // Refuses one that was made for another tokenizer.
  Discriminator(const fs::path& path, const Codec& codec);
  void save(const fs::path& path) const;

  // The log-odds that `target` is real.
  double realness(const EncodedPair& source, const Tokens& target) const;
  // Adds `weight` times its realness to each hypothesis's score, and sorts them again.
  void rerank(const EncodedPair& source, Hypotheses& hypotheses) const;

  double weight = 1;

 private:
  std::vector<uint32_t> features(const EncodedPair& source, const Tokens& target) const;

  int vocabulary_;
  std::string tokenizer_digest_;
  std::vector<float> weights_;
};

}  // namespace convoy
