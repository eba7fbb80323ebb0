#pragma once

#include <map>

#include "text/cleaning.h"
#include "text/tokenizer.h"

namespace convoy {

struct CodecSettings {
  CleaningSettings cleaning;
  std::string tokenizer = "unigram";
  bool joint_vocab = true;
  bool stem = false;

  void declare(Options& options);
  void serialize(Serializer& serializer);
  bool uses_words() const { return tokenizer == "word"; }
};

// A sentence pair without end marks. With a joint word vocabulary, the k-th distinct source word that is outside it
// gets the token size + k on both sides, so that a model can copy it. To other models such a token is unknown.
struct EncodedPair {
  Tokens source, target;
  Tokens copies;  // with stems only: the token of each source word's original form
};

struct EncodedSource {
  Tokens tokens, copies;
  std::vector<std::string> outside_words;
};

// Everything between a user's text and a model's tokens. A corpus and each checkpoint hold one.
class Codec {
 public:
  // Its files' names start with this.
  static constexpr std::string_view kFilePrefix = "tokenizer";

  Codec(CodecSettings settings, std::shared_ptr<const Tokenizer> source, std::shared_ptr<const Tokenizer> target);
  explicit Codec(const std::map<std::string, std::string>& files);

  std::map<std::string, std::string> files() const;
  std::string digest() const;

  const CodecSettings& settings() const { return settings_; }
  const Tokenizer& source() const { return *source_; }
  const Tokenizer& target() const { return *target_; }

  std::string clean(std::string_view text) const { return convoy::clean(text, settings_.cleaning); }

  // These take cleaned text.
  EncodedSource encode_source(std::string_view text) const;
  EncodedPair encode_pair(std::string_view source, std::string_view target) const;
  std::string decode_target(std::span<const Token> tokens, const EncodedSource& source) const;
  // A target token as text, for display.
  std::string spell_target(Token token, const EncodedSource& source) const;

 private:
  std::string file_name(bool target) const;

  CodecSettings settings_;
  std::shared_ptr<const Tokenizer> source_, target_;
};

}  // namespace convoy
