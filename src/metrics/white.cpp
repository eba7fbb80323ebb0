#include "metrics/white.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "metrics/ngrams.h"
#include "text/unicode.h"

namespace convoy {
namespace {

std::u32string in_capitals(std::string_view text) {
  std::u32string capitals;
  for (const char32_t character : code_points(text)) {
    if (character == U'ß') {
      capitals += U"SS";
    } else {
      capitals += to_upper(character);
    }
  }
  return capitals;
}

Ngrams letter_pairs(const std::u32string& text) {
  Ngrams pairs;
  for (const std::u32string_view word : split_at_spaces(text)) {
    for (size_t i = 1; i < word.size(); ++i) pairs.push_back(uint64_t{word[i - 1]} << 32 | word[i]);
  }
  std::ranges::sort(pairs);
  return pairs;
}

}  // namespace

double white_similarity(std::string_view a, std::string_view b) {
  const std::u32string first = in_capitals(a), second = in_capitals(b);
  const Ngrams ours = letter_pairs(first), theirs = letter_pairs(second);
  if (ours.empty() && theirs.empty()) return split_at_spaces(first) == split_at_spaces(second) ? 1 : 0;
  return ratio(2 * shared_count(ours, theirs), ours.size() + theirs.size());
}

}  // namespace convoy
