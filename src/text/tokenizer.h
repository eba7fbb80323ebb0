#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace convoy {

using Token = int32_t;
using Tokens = std::vector<Token>;

// Every vocabulary starts with these. No text encodes to the end mark, which also starts the decoder.
constexpr Token kEndMark = 0, kUnknown = 1, kSpecialTokens = 2;

// The longest sentence that a model takes, end mark included.
constexpr int kMaxTokens = 4096;

// Turns cleaned text into tokens and back. Safe to call from several threads.
class Tokenizer {
 public:
  virtual ~Tokenizer() = default;

  virtual int size() const = 0;
  virtual Tokens encode(std::string_view text) const = 0;
  virtual std::string decode(std::span<const Token> tokens) const = 0;
  // A token as its vocabulary spells it.
  virtual std::string spelling(Token token) const = 0;
  // The byte that a byte-fallback token stands for; 0 for other tokens.
  virtual uint8_t get_fallback_byte(Token /*token*/) const { return 0; }
  // What load_word_tokenizer or load_subword_tokenizer takes.
  virtual std::string serialised() const = 0;
};

// `words` has one on each line.
std::shared_ptr<const Tokenizer> load_word_tokenizer(std::string words);

// `model` is a SentencePiece model, called `name` in errors.
std::shared_ptr<const Tokenizer> load_subword_tokenizer(const std::string& model, const std::string& name);

// `kind` is "unigram" or "bpe". The result has fewer than `size` tokens if the text cannot fill them.
std::shared_ptr<const Tokenizer> train_subword_tokenizer(const std::vector<std::string>& sentences,
                                                         const std::string& kind, int size);

}  // namespace convoy
