#include <sentencepiece_processor.h>
#include <sentencepiece_trainer.h>

#include <algorithm>
#include <map>
#include <unordered_map>

#include "base/errors.h"
#include "base/hash.h"
#include "base/strings.h"
#include "text/cleaning.h"
#include "text/tokenizer.h"
#include "text/word_table.h"

namespace convoy {
namespace {

// SentencePiece writes spaces as U+2581, so a real one travels as a control character, which cleaned text never has.
constexpr std::string_view kSpaceMark = "\u2581", kStandIn = "\x01";

// Bytes stand in for unseen characters. With the specials, a vocabulary has at least these.
constexpr int kFixedTokens = 256 + kSpecialTokens;

// The pieces of the words that one thread met first, which by Zipf's law are most of all words.
struct WordCache {
  static constexpr int kMostWords = 1 << 17;
  static constexpr size_t kLongestWord = 32;

  WordTable words;
  Tokens tokens;
  std::vector<size_t> ends{0};
};

class SubwordTokenizer final : public Tokenizer {
 public:
  SubwordTokenizer(const std::string& model, const std::string& name) : model_(model) {
    if (!processor_.LoadFromSerializedProto(model).ok()) refuse("{} is not a SentencePiece model", name);
    // A user's model may have its special pieces anywhere, or lack some.
    piece_of_.assign(kSpecialTokens, processor_.unk_id());
    for (int piece = 0; piece < processor_.GetPieceSize(); ++piece) {
      const bool special = processor_.IsControl(piece) || processor_.IsUnknown(piece);
      token_of_.push_back(special ? kUnknown : static_cast<Token>(piece_of_.size()));
      if (!special) piece_of_.push_back(piece);
      words_stand_alone_ = words_stand_alone_ && processor_.IdToPiece(piece).find(kSpaceMark, 1) == std::string::npos;
    }
    Tokens twice = segment("a");
    std::ranges::copy(segment("a"), std::back_inserter(twice));
    words_stand_alone_ = words_stand_alone_ && segment("a a") == twice;
  }

  int size() const override { return static_cast<int>(piece_of_.size()); }

  Tokens encode(std::string_view text) const override {
    if (!words_stand_alone_) return segment(text);
    thread_local std::map<uint64_t, WordCache> caches;
    WordCache& cache = caches[identity_];
    Tokens tokens;
    tokens.reserve(text.size() / 2);
    for_each_word(text, [&](std::string_view word) {
      if (const int known = cache.words.find(word); known != WordTable::kAbsent) {
        tokens.insert(tokens.end(), cache.tokens.data() + cache.ends[known],
                      cache.tokens.data() + cache.ends[known + 1]);
        return;
      }
      const Tokens pieces = segment(word);
      tokens.insert(tokens.end(), pieces.begin(), pieces.end());
      if (cache.words.size() == WordCache::kMostWords || word.size() > WordCache::kLongestWord) return;
      cache.words.add(word);
      cache.tokens.insert(cache.tokens.end(), pieces.begin(), pieces.end());
      cache.ends.push_back(cache.tokens.size());
    });
    return tokens;
  }

  std::string decode(std::span<const Token> tokens) const override {
    std::vector<int> pieces;
    for (const Token token : tokens) pieces.push_back(piece_of_[token]);
    // A model can spell any byte, such as a line end.
    return clean(replace_all(processor_.DecodeIds(pieces), kStandIn, kSpaceMark));
  }

  std::string spelling(Token token) const override {
    return token == kEndMark   ? "</s>"
           : token == kUnknown ? "<unk>"
                               : std::string(processor_.IdToPiece(piece_of_[token]));
  }

  uint8_t get_fallback_byte(Token token) const override {
    return processor_.IsByte(piece_of_[token]) ? std::stoi(spelling(token).substr(1), nullptr, 16) : 0;  // "<0xE2>"
  }

  std::string serialised() const override { return model_; }

 private:
  Tokens segment(std::string_view text) const {
    Tokens tokens = processor_.EncodeAsIds(replace_all(text, kSpaceMark, kStandIn));
    for (Token& token : tokens) token = token_of_[token];
    return tokens;
  }

  std::string model_;
  uint64_t identity_ = hash_of(model_);
  // No piece spans a space, and a word is cut alike wherever it stands, as in nearly all models.
  bool words_stand_alone_ = true;
  sentencepiece::SentencePieceProcessor processor_;
  std::vector<int> piece_of_;
  Tokens token_of_;
};

class SentenceList final : public sentencepiece::SentenceIterator {
 public:
  explicit SentenceList(const std::vector<std::string>& sentences) : sentences_(sentences) {}
  bool done() const override { return next_ == sentences_.size(); }
  void Next() override { ++next_; }
  const std::string& value() const override { return sentences_[next_]; }
  sentencepiece::util::Status status() const override { return {}; }

 private:
  const std::vector<std::string>& sentences_;
  size_t next_ = 0;
};

}  // namespace

std::shared_ptr<const Tokenizer> load_subword_tokenizer(const std::string& model, const std::string& name) {
  sentencepiece::SetMinLogLevel(2);
  return std::make_shared<SubwordTokenizer>(model, name);
}

std::shared_ptr<const Tokenizer> train_subword_tokenizer(const std::vector<std::string>& sentences,
                                                         const std::string& kind, int size) {
  sentencepiece::SetMinLogLevel(2);
  const std::unordered_map<std::string, std::string> settings = {
      {"model_type", kind},
      {"vocab_size", std::to_string(size)},
      {"hard_vocab_limit", "false"},
      {"normalization_rule_name", "identity"},
      {"byte_fallback", "true"},
      {"split_digits", "true"},
      {"character_coverage", "0.9999"},
      {"eos_id", std::to_string(kEndMark)},
      {"unk_id", std::to_string(kUnknown)},
      {"bos_id", "-1"},
      {"num_threads", "16"},  // the result depends on the number, so it is the same on every machine
  };
  SentenceList list(sentences);
  std::string model;
  if (const auto status = sentencepiece::SentencePieceTrainer::Train(settings, &list, &model); !status.ok()) {
    const std::string message = status.ToString();
    if (message.find("smaller than required_chars") == std::string::npos) fail("SentencePiece failed: {}", message);
    refuse("--vocab-size {} is too small: subwords need {} tokens, and one more for each common character", size,
           kFixedTokens);
  }
  return load_subword_tokenizer(model, "the trained model");
}

}  // namespace convoy
