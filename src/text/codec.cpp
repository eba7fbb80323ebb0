#include "text/codec.h"

#include <algorithm>
#include <utility>

#include "base/hash.h"
#include "base/serializer.h"
#include "base/strings.h"
#include "text/stemmer.h"

namespace convoy {
namespace {

constexpr const char* kSettingsFile = "tokenizer.json";

// Numbers the unknown words of `text` by their place in `outside_words`, which a source adds to.
void number_outside_words(Tokens& tokens, std::string_view text, int vocabulary, Strings& outside_words,
                          bool is_source) {
  size_t position = 0;
  if (std::ranges::find(tokens, kUnknown) == tokens.end()) return;
  for_each_word(text, [&](std::string_view word) {
    Token& token = tokens[position++];
    if (token != kUnknown || position > kMaxTokens) return;
    const size_t place = std::ranges::find(outside_words, word) - outside_words.begin();
    if (is_source && place == outside_words.size()) outside_words.emplace_back(word);
    if (place < outside_words.size()) token = vocabulary + static_cast<Token>(place);
  });
}

}  // namespace

void CodecSettings::declare(Options& options) {
  cleaning.declare(options);
  options.add("tokenizer", tokenizer, "Whole words, or SentencePiece's subwords").one_of({"word", "unigram", "bpe"});
  options.add("joint-vocab", joint_vocab, "One vocabulary for both sides, which tied embeddings and copying need");
  options.add("stem", stem, "Reduce the source's English words to Porter stems; a copied word keeps its form");
}

// Codec::digest depends on the order of the keys too.
void CodecSettings::serialize(Serializer& serializer) {
  serializer.field("lowercase", cleaning.lowercase)
      .field("punctuation", cleaning.punctuation)
      .field("delete-digits", cleaning.delete_digits)
      .field("tokenizer", tokenizer)
      .field("joint-vocab", joint_vocab)
      .field("stem", stem)
      .optional_field("cleaning-version", cleaning.version, 1);
}

Codec::Codec(CodecSettings settings, std::shared_ptr<const Tokenizer> source, std::shared_ptr<const Tokenizer> target)
    : settings_(std::move(settings)), source_(std::move(source)), target_(std::move(target)) {}

Codec::Codec(const std::map<std::string, std::string>& files)
    : settings_(Serializer::read<CodecSettings>(Json::parse(files.at(kSettingsFile)))) {
  const auto load = [&](bool target) {
    const std::string name = file_name(target);
    return settings_.uses_words() ? load_word_tokenizer(files.at(name)) : load_subword_tokenizer(files.at(name), name);
  };
  source_ = load(false);
  target_ = settings_.joint_vocab ? source_ : load(true);
}

std::string Codec::file_name(bool target) const {
  const char* side = settings_.joint_vocab ? "" : target ? "-target" : "-source";
  return std::string(kFilePrefix) + side + (settings_.uses_words() ? ".txt" : ".model");
}

std::map<std::string, std::string> Codec::files() const {
  return {{kSettingsFile, to_text(Serializer::write(settings_), 2) + "\n"},
          {file_name(false), source_->serialised()},
          {file_name(true), target_->serialised()}};
}

std::string Codec::digest() const {
  Digest digest;
  for (const auto& file : files()) digest.add(file.second);
  return digest.finish();
}

EncodedSource Codec::encode_source(std::string_view text) const {
  EncodedSource encoded{.tokens = source_->encode(text), .copies = {}, .outside_words = {}};
  if (settings_.uses_words() && settings_.joint_vocab) {
    number_outside_words(encoded.tokens, text, source_->size(), encoded.outside_words, /*is_source=*/true);
  }
  if (settings_.stem) encoded.copies = std::exchange(encoded.tokens, source_->encode(stemmed(text)));
  return encoded;
}

EncodedPair Codec::encode_pair(std::string_view source, std::string_view target) const {
  EncodedSource encoded = encode_source(source);
  EncodedPair pair{std::move(encoded.tokens), target_->encode(target), std::move(encoded.copies)};
  if (!encoded.outside_words.empty()) {
    number_outside_words(pair.target, target, target_->size(), encoded.outside_words, /*is_source=*/false);
  }
  return pair;
}

std::string Codec::spell_target(Token token, const EncodedSource& source) const {
  if (token < target_->size()) return target_->spelling(token);
  const size_t place = token - target_->size();
  return place < source.outside_words.size() ? source.outside_words[place] : target_->spelling(kUnknown);
}

std::string Codec::decode_target(std::span<const Token> tokens, const EncodedSource& source) const {
  if (!settings_.uses_words()) return convoy::clean(target_->decode(tokens), {.version = settings_.cleaning.version});
  Strings words;
  for (const Token token : tokens) words.push_back(spell_target(token, source));
  return join(words, " ");
}

}  // namespace convoy
