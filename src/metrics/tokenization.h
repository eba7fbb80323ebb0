// sacreBLEU's tokenisations, by its names for them.
#pragma once

#include <string>
#include <vector>

namespace convoy {

// The text with white space between its tokens. `name` is 13a, intl, zh, char or none.
std::u32string tokenize_for_bleu(std::string_view text, const std::string& name);

// By the script of the references' letters: zh for Chinese, char for other scripts without spaces, and otherwise 13a.
std::string choose_tokenization(const std::vector<std::vector<std::string>>& references);

// Puts spaces around each character that passes the test.
std::u32string isolate_characters(std::u32string_view text, bool (*should_isolate)(char32_t));

}  // namespace convoy
