#include "search/discriminator.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/errors.h"
#include "base/random.h"
#include "base/staging.h"

namespace convoy {
namespace {

constexpr uint32_t kFeatures = 1 << 16;
constexpr const char* kFormat = "convoy-discriminator-1";

enum Family : std::uint8_t { kLength, kToken, kLastToken, kRepeat, kFirstPlace, kJump };

}  // namespace

std::vector<uint32_t> Discriminator::features(const EncodedPair& source, const Tokens& target) const {
  std::vector<uint32_t> found;
  const auto add = [&](Family family, uint64_t first, uint64_t second = 0) {
    found.push_back(Random{family, first, second}.below(kFeatures));
  };
  const Tokens& copies = source.copies.empty() ? source.source : source.copies;
  const auto coarse = [](int64_t distance) { return std::bit_width(static_cast<uint64_t>(std::abs(distance))); };
  add(kLength, std::min<size_t>(target.size(), 24));
  auto previous = copies.end();
  for (auto token = target.begin(); token != target.end(); ++token) {
    // Where the source has it: next after the last word's place if possible, since titles copy runs.
    auto place = previous == copies.end() ? previous : std::find(previous + 1, copies.end(), *token);
    if (place == copies.end()) place = std::ranges::find(copies, *token);
    const bool copied = place != copies.end();
    add(kToken, std::min(*token, vocabulary_), copied ? 1 : 0);
    if (token + 1 == target.end()) add(kLastToken, std::min(*token, vocabulary_));
    if (std::find(target.begin(), token, *token) != token) add(kRepeat, coarse(*token));
    if (copied && previous == copies.end()) add(kFirstPlace, coarse(place - copies.begin()));
    if (copied && previous != copies.end()) add(kJump, coarse(place - previous), place > previous ? 1 : 0);
    previous = place;
  }
  return found;
}

Discriminator::Discriminator(const std::vector<Example>& examples, const Codec& codec)
    : vocabulary_(codec.target().size()), tokenizer_digest_(codec.digest()), weights_(kFeatures) {
  constexpr int kEpochs = 3;
  constexpr double kRate = 0.01;
  Random random{0};
  for (int epoch = 0; epoch < kEpochs; ++epoch) {
    for (const int index : random.permutation(static_cast<int>(examples.size()))) {
      const auto& [pair, generated] = examples[index];
      const Tokens& own = generated[random.below(generated.size())].tokens;
      if (own == pair.target) continue;
      // The logistic loss of ranking the two wrongly.
      const auto step = static_cast<float>(kRate / (1 + std::exp(realness(pair, pair.target) - realness(pair, own))));
      for (const uint32_t feature : features(pair, pair.target)) weights_[feature] += step;
      for (const uint32_t feature : features(pair, own)) weights_[feature] -= step;
    }
  }
}

Discriminator::Discriminator(const fs::path& path, const Codec& codec)
    : vocabulary_(codec.target().size()), tokenizer_digest_(codec.digest()) {
  const Json stored = Json::parse(read_file(path), nullptr, /*allow_exceptions=*/false);
  if (!stored.is_object() || stored.value("format", Json()) != kFormat ||
      stored.value("weights", Json()).size() != kFeatures) {
    refuse("{} is not a discriminator; convoy discriminate makes one", path.string());
  }
  if (stored.at("tokenizer") != tokenizer_digest_) {
    refuse("{} was made for a model with another tokenizer", path.string());
  }
  weight = stored.at("weight");
  stored.at("weights").get_to(weights_);
}

void Discriminator::save(const fs::path& path) const {
  replace_file(
      path,
      to_text({{"format", kFormat}, {"tokenizer", tokenizer_digest_}, {"weight", weight}, {"weights", weights_}}) +
          "\n");
}

double Discriminator::realness(const EncodedPair& source, const Tokens& target) const {
  double sum = 0;
  for (const uint32_t feature : features(source, target)) sum += weights_[feature];
  return sum;
}

void Discriminator::rerank(const EncodedPair& source, Hypotheses& hypotheses) const {
  for (Hypothesis& hypothesis : hypotheses) hypothesis.score += weight * realness(source, hypothesis.tokens);
  std::ranges::stable_sort(hypotheses, std::greater(), &Hypothesis::score);
}

}  // namespace convoy
