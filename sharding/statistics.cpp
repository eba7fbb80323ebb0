#include "sharding/statistics.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "sharding/shard.h"
#include "text/sentences.h"

namespace convoy {
namespace {

// Shards are shuffled, so the first pairs are a fair sample.
constexpr int64_t kLengthSampleSize = 100'000, kMinTextSampleSize = 200, kMaxTextSampleSize = 1000;

double compute_length_ratio(const Corpus& corpus, int extra_token_count) {
  const size_t count = std::min(corpus.pairs(), kLengthSampleSize);
  const auto file = corpus.folder().open_hdf5(kLengthsFile);
  const auto sources = file->read<int32_t>("source", 0, count), targets = file->read<int32_t>("target", 0, count);
  std::vector<double> ratios(count);
  for (size_t i = 0; i < count; ++i) ratios[i] = ratio(targets[i] - extra_token_count, sources[i]);
  std::ranges::sort(ratios, std::greater());
  return ratios[count / 200];
}

Strings sample_sources(const Corpus& corpus) {
  const Tokenizer& tokenizer = corpus.codec().source();
  Strings sources;
  for (int shard = 0; shard < corpus.shards() && std::ssize(sources) < kMinTextSampleSize; ++shard) {
    for (EncodedPair& pair : ShardReader(corpus, shard).read(0, kMaxTextSampleSize)) {
      std::erase_if(pair.source, [&](Token token) { return token == kUnknown || token >= tokenizer.size(); });
      if (!pair.source.empty()) sources.push_back(tokenizer.decode(pair.source));
    }
    if (sources.empty()) break;
  }
  return sources;
}

}  // namespace

CorpusStatistics compute_corpus_statistics(const Corpus& corpus, int extra_token_count) {
  const Strings sources = sample_sources(corpus);
  const auto compute_fraction = [&](auto predicate) {
    return ratio(std::ranges::count_if(sources, predicate), sources.size());
  };
  return {.length_ratio = compute_length_ratio(corpus, extra_token_count),
          .multi_sentence_fraction =
              compute_fraction([](const std::string& text) { return split_sentences(text).size() > 1; }),
          .untranslatable_fraction =
              compute_fraction([](const std::string& text) { return !has_translatable_text(text); })};
}

}  // namespace convoy
