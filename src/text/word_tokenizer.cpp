#include "base/strings.h"
#include "text/tokenizer.h"
#include "text/word_table.h"

namespace convoy {
namespace {

class WordTokenizer final : public Tokenizer {
 public:
  explicit WordTokenizer(std::string lines) : lines_(std::move(lines)) {
    for (const std::string_view word : split(lines_, '\n')) {
      if (!word.empty()) words_.add(word);
    }
  }

  int size() const override { return kSpecialTokens + words_.size(); }

  Tokens encode(std::string_view text) const override {
    Tokens tokens;
    tokens.reserve(text.size() / 4 + 1);
    for_each_word(text, [&](std::string_view word) {
      const int number = words_.find(word);
      tokens.push_back(number == WordTable::kAbsent ? kUnknown : kSpecialTokens + number);
    });
    return tokens;
  }

  std::string decode(std::span<const Token> tokens) const override {
    std::vector<std::string> words;
    for (const Token token : tokens) words.push_back(spelling(token));
    return join(words, " ");
  }

  std::string spelling(Token token) const override {
    if (token < kSpecialTokens) return token == kEndMark ? "</s>" : "<unk>";
    return std::string(words_[token - kSpecialTokens]);
  }

  std::string serialised() const override { return lines_; }

 private:
  std::string lines_;
  WordTable words_;
};

}  // namespace

std::shared_ptr<const Tokenizer> load_word_tokenizer(std::string words) {
  return std::make_shared<WordTokenizer>(std::move(words));
}

}  // namespace convoy
