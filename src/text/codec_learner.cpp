#include "text/codec_learner.h"

#include "base/arithmetic.h"
#include "base/errors.h"
#include "base/files.h"
#include "base/log.h"
#include "base/parallel.h"
#include "base/strings.h"
#include "text/stemmer.h"

namespace convoy {
namespace {

// SentencePiece needs about 30 times its sample in memory, and skips long lines.
constexpr int64_t kSampleBytes = 32 << 20, kSampleLineBytes = 4000;

}  // namespace

CodecLearner::CodecLearner(CodecSettings settings, int size, std::string sentencepiece_model, int64_t text_bytes)
    : settings_(std::move(settings)),
      size_(size),
      sentencepiece_model_(std::move(sentencepiece_model)),
      sample_share_(ratio(kSampleBytes, text_bytes)) {
  counts_.fill(std::vector<WordCounts>(thread_count()));
}

void CodecLearner::check(const CodecSettings& settings, int size, const std::string& sentencepiece_model) {
  if (settings.stem && !settings.uses_words()) refuse("--stem needs --tokenizer word");
  if (size > 0 && size <= kSpecialTokens) refuse("--vocab-size {} leaves no room beside the special tokens", size);
  if (sentencepiece_model.empty()) return;
  if (settings.uses_words()) refuse("--sentencepiece-model cannot be used with --tokenizer word");
  load_subword_tokenizer(read_file(sentencepiece_model), sentencepiece_model);
}

void CodecLearner::observe(const std::vector<TextPair>& pairs) {
  const int target_side = settings_.joint_vocab ? 0 : 1;
  if (settings_.uses_words()) {
    parallel_for(pairs.size(), [&](size_t i, int thread) {
      WordCounts &source = counts_[0][thread], &target = counts_[target_side][thread];
      for_each_word(pairs[i].source,
                    [&](std::string_view word) { settings_.stem ? source.add(porter_stem(word)) : source.add(word); });
      for_each_word(pairs[i].target, [&](std::string_view word) { target.add(word); });
    });
  } else if (sentencepiece_model_.empty()) {
    for (const TextPair& pair : pairs) {
      if (random_.uniform() >= sample_share_ && !samples_[0].empty()) continue;
      samples_[0].emplace_back(cut_at_character(pair.source, kSampleLineBytes));
      samples_[target_side].emplace_back(cut_at_character(pair.target, kSampleLineBytes));
    }
  }
}

std::shared_ptr<const Tokenizer> CodecLearner::learn(int side, int64_t pairs) {
  if (!sentencepiece_model_.empty()) {
    return load_subword_tokenizer(read_file(sentencepiece_model_), sentencepiece_model_);
  }
  const int size = size_ > 0 ? size_ : settings_.uses_words() ? 50'000 : pairs < 500'000 ? 8'000 : 32'000;
  std::shared_ptr<const Tokenizer> tokenizer;
  if (settings_.uses_words()) {
    WordCounts all;
    for (const WordCounts& part : counts_[side]) all.add(part);
    tokenizer = load_word_tokenizer(all.commonest(size - kSpecialTokens));
  } else {
    log::info("Learning {} subwords from {} sentences", settings_.tokenizer, with_commas(std::ssize(samples_[side])));
    tokenizer = train_subword_tokenizer(samples_[side], settings_.tokenizer, size);
  }
  if (tokenizer->size() < size && (size_ > 0 || !settings_.uses_words())) {
    log::info("The text cannot fill a vocabulary of {}, so it shrinks to {}", with_commas(size),
              with_commas(tokenizer->size()));
  }
  return tokenizer;
}

Codec CodecLearner::finish(int64_t pairs) {
  if (!sentencepiece_model_.empty()) settings_.joint_vocab = true;
  const auto source = learn(0, pairs);
  return {settings_, source, settings_.joint_vocab ? source : learn(1, pairs)};
}

}  // namespace convoy
