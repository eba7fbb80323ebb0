#include "metrics/rouge.h"

#include <algorithm>
#include <bit>
#include <span>

#include "base/arithmetic.h"
#include "metrics/ngrams.h"
#include "metrics/tokenization.h"
#include "text/cleaning.h"
#include "text/unicode.h"

namespace convoy {
namespace {

Symbols rouge_words(std::string_view text) {
  const std::u32string cleaned = code_points(clean(text, {.lowercase = true, .punctuation = "separate"}));
  return hashed_words(
      isolate_characters(cleaned, [](char32_t c) { return get_script_group(c) != ScriptGroup::kSpaced; }));
}

// Bit-parallel (Crochemore et al. 2001), for 64 words of `a` at a time.
int longest_common_subsequence(const Symbols& a, const Symbols& b) {
  Symbols vocabulary = b;
  std::ranges::sort(vocabulary);
  // A word that `b` lacks gets the index after the last.
  const auto find_index = [&](uint64_t word) {
    const auto found = std::ranges::lower_bound(vocabulary, word);
    return (found != vocabulary.end() && *found == word ? found : vocabulary.end()) - vocabulary.begin();
  };
  std::vector<int64_t> indices(b.size());
  std::ranges::transform(b, indices.begin(), find_index);

  std::vector<uint64_t> matches(vocabulary.size() + 1);
  std::vector<uint8_t> carries(b.size());
  int length = 0;
  for (size_t first = 0; first < a.size(); first += 64) {
    const auto block = std::span(a).subspan(first, std::min<size_t>(64, a.size() - first));
    for (size_t bit = 0; bit < block.size(); ++bit) matches[find_index(block[bit])] |= uint64_t{1} << bit;
    uint64_t unmatched = ~uint64_t{0};
    for (size_t j = 0; j < b.size(); ++j) {
      const uint64_t match = matches[indices[j]], partial = unmatched + (unmatched & match), sum = partial + carries[j];
      carries[j] = static_cast<uint8_t>(partial < unmatched) | static_cast<uint8_t>(sum < partial);
      unmatched = sum | (unmatched & ~match);
    }
    length += std::popcount(~unmatched);
    for (const uint64_t word : block) matches[find_index(word)] = 0;
  }
  return length;
}

double f_measure(int shared, size_t first, size_t second) { return 100 * ratio(2 * shared, first + second); }

}  // namespace

Rouge rouge(std::string_view hypothesis, std::string_view reference) {
  const Symbols ours = rouge_words(hypothesis), theirs = rouge_words(reference);
  const auto of_order = [&](size_t order) {
    const Ngrams a = ngrams_of(ours, order), b = ngrams_of(theirs, order);
    return f_measure(shared_count(a, b), a.size(), b.size());
  };
  return {of_order(1), of_order(2), f_measure(longest_common_subsequence(ours, theirs), ours.size(), theirs.size())};
}

}  // namespace convoy
