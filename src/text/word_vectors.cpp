#include "text/word_vectors.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstring>
#include <unordered_map>
#include <utility>

#include "base/errors.h"
#include "base/strings.h"
#include "text/line_reader.h"
#include "text/unicode.h"

namespace convoy {
namespace {

// Bytes rather than lines of UTF-8: binary files mix text and floats, and published files hold broken words.
class ByteCursor {
 public:
  explicit ByteCursor(const std::string& path) : source_(open_file(path)) {}

  // At least `size` bytes, or all that remain.
  std::string_view peek(size_t size) {
    for (size_t got = 1; got > 0 && buffer_.size() - at_ < size;) {
      buffer_.erase(0, std::exchange(at_, 0));
      const size_t held = buffer_.size();
      buffer_.resize(held + kMaxRecordBytes);
      got = source_->read(&buffer_[held], kMaxRecordBytes);
      buffer_.resize(held + got);
    }
    return std::string_view(buffer_).substr(at_);
  }

  std::string_view peek_until(char end) {
    const std::string_view rest = peek(kMaxRecordBytes);
    return rest.substr(0, rest.find(end));
  }

  void skip(size_t size) { at_ = std::min(at_ + size, buffer_.size()); }
  bool at_end() { return peek(1).empty(); }

 private:
  static constexpr size_t kMaxRecordBytes = 1 << 18;
  std::unique_ptr<ByteSource> source_;
  std::string buffer_;
  size_t at_ = 0;
};

template <class Number>
bool parse_number(std::string_view text, Number& number) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size();
}

std::vector<std::string_view> fields_of(std::string_view line) {
  return words_of(line.substr(0, line.find_last_not_of('\r') + 1));
}

// How many of a line's last fields are numbers, the word apart.
int trailing_numbers(const std::vector<std::string_view>& fields) {
  int count = 0;
  for (double number = 0; count + 1 < std::ssize(fields) && parse_number(fields[fields.size() - 1 - count], number);) {
    ++count;
  }
  return count;
}

class VectorReader {
 public:
  VectorReader(const std::string& path, const Tokenizer& vocabulary, int width, bool lowercase)
      : path_(path), cursor_(path), width_(width), lowercase_(lowercase) {
    for (Token token = kSpecialTokens; token < vocabulary.size(); ++token) {
      const std::string spelling = vocabulary.spelling(token);
      const bool starts_word = spelling.starts_with("\u2581");  // a subword that starts a word stands for that word
      if (starts_word || !tokens_.contains(spelling)) tokens_[starts_word ? spelling.substr(3) : spelling] = token;
    }
  }

  std::map<Token, std::vector<float>> read(const std::function<std::string(int)>& get_remedy) {
    if (cursor_.peek(3).starts_with("\xEF\xBB\xBF")) cursor_.skip(3);
    const std::string_view first_line = cursor_.peek_until('\n');
    const auto fields = fields_of(first_line);
    int64_t words = 0;
    int width = 0;
    const bool has_header = fields.size() == 2 && parse_number(fields[0], words) && parse_number(fields[1], width);
    if (!has_header) width = trailing_numbers(fields);
    if (width == 0) refuse("{} is not a file of GloVe, word2vec or fastText vectors", path_);
    if (width != width_) {
      refuse("{} has vectors of width {}, but the model's embeddings have {}; {}", path_, width, width_,
             get_remedy(width));
    }
    if (has_header) cursor_.skip(first_line.size() + 1);

    const bool binary = has_header && trailing_numbers(fields_of(cursor_.peek_until('\n'))) < width_;
    for (; !cursor_.at_end(); ++record_) binary ? read_binary_record() : read_text_record();
    return std::move(vectors_);
  }

 private:
  // Where the word's vector goes; null if it is not wanted.
  std::vector<float>* place_for(std::string_view word) {
    if (!is_utf8(word)) return nullptr;
    const std::string exact = composed(word);
    const auto found = tokens_.find(lowercase_ ? lowercased(exact) : exact);
    if (found == tokens_.end() || (found->first != exact && vectors_.contains(found->second))) return nullptr;
    return &(vectors_[found->second] = std::vector<float>(width_));
  }

  void expect(bool sound) const {
    if (!sound) refuse("{}: vector {} is not a word and {} finite numbers", path_, with_commas(record_), width_);
  }

  void read_text_record() {
    const std::string_view line = cursor_.peek_until('\n');
    const auto fields = fields_of(line);
    expect(fields.empty() || std::ssize(fields) >= width_);
    // More fields mean a word with spaces in it, which no vocabulary has.
    if (auto* vector = std::ssize(fields) == width_ + 1 ? place_for(fields[0]) : nullptr) {
      for (int i = 0; i < width_; ++i) {
        double value = 0;
        expect(parse_number(fields[i + 1], value) && std::isfinite((*vector)[i] = static_cast<float>(value)));
      }
    }
    cursor_.skip(line.size() + 1);
  }

  void read_binary_record() {
    const std::string word(cursor_.peek_until(' '));
    cursor_.skip(word.size() + 1);
    const size_t size = width_ * sizeof(float);
    const std::string_view bytes = cursor_.peek(size + 1);
    expect(bytes.size() >= size);
    if (auto* vector = place_for(word)) {
      std::memcpy(vector->data(), bytes.data(), size);
      expect(std::ranges::all_of(*vector, [](float value) { return std::isfinite(value); }));
    }
    cursor_.skip(bytes.substr(size).starts_with('\n') ? size + 1 : size);
  }

  std::string path_;
  ByteCursor cursor_;
  int width_;
  bool lowercase_;
  int64_t record_ = 1;
  std::unordered_map<std::string, Token> tokens_;
  std::map<Token, std::vector<float>> vectors_;
};

}  // namespace

std::map<Token, std::vector<float>> read_word_vectors(const std::string& path, const Tokenizer& vocabulary, int width,
                                                      bool lowercase,
                                                      const std::function<std::string(int)>& get_remedy) {
  return VectorReader(path, vocabulary, width, lowercase).read(get_remedy);
}

}  // namespace convoy
