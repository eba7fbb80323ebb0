#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace convoy {

bool is_ascii(std::string_view text);
bool is_utf8(std::string_view text);
// The number of valid non-ASCII characters, less the number of invalid sequences. Text in another encoding has more of
// the latter.
int64_t count_utf8_evidence(std::string_view bytes);

// These take valid UTF-8.
std::u32string code_points(std::string_view text);
// In normal form C, where an accent and its letter are one character.
std::string composed(std::string_view text);
// Character by character.
std::string lowercased(std::string_view text);
// With the rules that depend on context, as Python's str.lower.
std::string lowercase_in_context(std::string_view text);

void append_utf8(std::string& text, char32_t character);

// White space as Python's str.split, and so sacreBLEU, sees it.
bool is_space(char32_t character);
// Letters, their marks, and digits.
bool is_alphanumeric(char32_t character);
bool is_letter(char32_t character);
bool is_number(char32_t character);
bool is_punctuation(char32_t character);
bool is_symbol(char32_t character);
char32_t to_lower(char32_t character);
char32_t to_upper(char32_t character);

// Scripts that put no spaces between words are kHan, kKana, and kSoutheastAsian: Thai, Lao, Khmer, Myanmar and Tibetan.
enum class ScriptGroup : std::uint8_t { kSpaced, kHan, kKana, kSoutheastAsian };
ScriptGroup get_script_group(char32_t character);

}  // namespace convoy
