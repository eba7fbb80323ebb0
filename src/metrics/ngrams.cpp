#include "metrics/ngrams.h"

#include <algorithm>

#include "base/hash.h"
#include "text/unicode.h"

namespace convoy {

std::vector<std::u32string_view> split_at_spaces(std::u32string_view text) {
  std::vector<std::u32string_view> words;
  for (size_t begin = 0, end = 0; begin < text.size(); begin = end + 1) {
    for (end = begin; end < text.size() && !is_space(text[end]);) ++end;
    if (end > begin) words.push_back(text.substr(begin, end - begin));
  }
  return words;
}

Symbols hashed_words(std::u32string_view text) {
  Symbols words;
  for (const std::u32string_view word : split_at_spaces(text)) words.push_back(hash_of(bytes_of<char32_t>(word)));
  return words;
}

Ngrams ngrams_of(const Symbols& symbols, size_t order) {
  Ngrams ngrams;
  ngrams.reserve(symbols.size());
  for (size_t first = 0; first + order <= symbols.size(); ++first) {
    ngrams.push_back(hash_of(bytes_of(std::span(symbols).subspan(first, order))));
  }
  std::ranges::sort(ngrams);
  return ngrams;
}

int shared_count(const Ngrams& a, const Ngrams& b) {
  int shared = 0;
  for (size_t i = 0, j = 0; i < a.size() && j < b.size();) {
    const uint64_t left = a[i], right = b[j];
    shared += left == right ? 1 : 0;
    i += left <= right ? 1 : 0;
    j += right <= left ? 1 : 0;
  }
  return shared;
}

}  // namespace convoy
