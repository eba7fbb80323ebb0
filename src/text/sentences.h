// A line as the sentences that a model translates one at a time. All take text from clean().
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace convoy {

// At Unicode's sentence boundaries, but not after an initial or a common abbreviation.
std::vector<std::string> split_sentences(const std::string& text);

// Puts a space between the two, unless `text` ends in Chinese or Japanese.
void append_sentence(std::string& text, std::string_view sentence);

// Whether `text` has a letter outside its URLs and e-mail addresses.
bool has_translatable_text(std::string_view text);

}  // namespace convoy
