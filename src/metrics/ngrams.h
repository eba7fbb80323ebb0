#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace convoy {

// A sentence as code points, or as its words' hashes.
using Symbols = std::vector<uint64_t>;

// A multiset of n-grams, as their sorted 64-bit hashes.
using Ngrams = std::vector<uint64_t>;

// The pieces of `text` between white space.
std::vector<std::u32string_view> split_at_spaces(std::u32string_view text);
Symbols hashed_words(std::u32string_view text);

Ngrams ngrams_of(const Symbols& symbols, size_t order);
// The size of the intersection.
int shared_count(const Ngrams& a, const Ngrams& b);

}  // namespace convoy
