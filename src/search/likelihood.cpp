#include "search/likelihood.h"

#include <c10/core/GradMode.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/parallel.h"
#include "search/translator.h"

namespace convoy {

Likelihood& Likelihood::operator+=(const Likelihood& other) {
  log_probability += other.log_probability;
  tokens += other.tokens;
  hits += other.hits;
  return *this;
}

double Likelihood::get_text_log_probability() const {
  constexpr double kOovWordCount = 1e6;
  return log_probability - static_cast<double>(unknown_count) * std::log(kOovWordCount);
}

std::vector<Likelihood> likelihoods(const Model& model, const std::vector<TextPair>& pairs,
                                    const std::stop_token& stop) {
  constexpr size_t kBatchTokens = 4096;  // as if padded, which some models are in places
  const c10::AutoGradMode without_gradients(false);
  std::vector<EncodedPair> encoded(pairs.size());
  std::vector<Likelihood> results(pairs.size());
  const Vocabularies vocabularies = model.vocabularies();
  const auto is_unknown = [&](Token token) {
    return token == kUnknown || (token >= vocabularies.target && !vocabularies.copying);
  };
  parallel_for(pairs.size(), [&](size_t i, int /*thread*/) {
    encoded[i] = model.codec().encode_pair(pairs[i].source, pairs[i].target);
    results[i].is_source_truncated = encoded[i].source.size() >= kMaxTokens;
    results[i].is_target_truncated = encoded[i].target.size() >= kMaxTokens;
    cut_to_limit(encoded[i]);
    results[i].unknown_count = std::ranges::count_if(encoded[i].target, is_unknown);
  });
  const auto length = [&](size_t i) { return 1 + std::max(encoded[i].source.size(), encoded[i].target.size()); };
  std::vector<size_t> order(pairs.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), length);

  for (size_t first = 0, last = 0; first < order.size() && !stop.stop_requested(); first = last) {
    last = std::min(order.size(), first + kBatchTokens / length(order[first]));
    std::vector<EncodedPair> batch;
    for (size_t i = first; i < last; ++i) batch.push_back(std::move(encoded[order[i]]));
    const Tensor by_row = model.loss(Batch(pack(batch, model.vocabularies()), model.device())).by_row;
    const auto losses = to_vector<float>(by_row[0]), hits = to_vector<float>(by_row[1]);
    for (size_t i = first, row = 0; i < last; ++i) {
      for (const size_t end = row + batch[i - first].target.size() + 1; row < end; ++row) {
        results[order[i]] += {-losses[row], 1, std::lround(hits[row])};
      }
    }
  }
  return results;
}

Json attention_map(const Model& model, const TextPair& pair) {
  constexpr size_t kMostShown = 400;
  const c10::AutoGradMode without_gradients(false);
  const Codec& codec = model.codec();
  const EncodedSource source = codec.encode_source(pair.source);
  const EncodedPair encoded = codec.encode_pair(pair.source, pair.target);
  if (std::max(encoded.source.size(), encoded.target.size()) > kMostShown) return nullptr;
  Tensor weights;
  model.loss(Batch(pack({&encoded, 1}, model.vocabularies()), model.device()), {}, &weights);
  if (!weights.defined()) return nullptr;

  Json map = {{"source", Json::array()}, {"target", Json::array()}, {"weights", Json::array()}};
  for (const Token token : source.copies.empty() ? source.tokens : source.copies) {
    map["source"].push_back(codec.settings().joint_vocab ? codec.spell_target(token, source)
                                                         : codec.source().spelling(token));
  }
  map["source"].push_back(codec.source().spelling(kEndMark));
  for (int64_t row = 0; const Token token : encoded.target) {
    map["target"].push_back(codec.spell_target(token, source));
    map["weights"].push_back(to_vector<double>((weights[row++].to(at::kDouble) * 100).round() / 100));
  }
  return map;
}

}  // namespace convoy
