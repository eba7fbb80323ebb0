#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace convoy {

// The pieces between separators, empty ones included.
std::vector<std::string_view> split(std::string_view text, char separator);

// Calls visit(word) for each run of characters other than the space.
template <class Visit>
void for_each_word(std::string_view text, Visit visit) {
  for (size_t begin = 0, end = 0; begin < text.size(); begin = end + 1) {
    for (end = begin; end < text.size() && text[end] != ' ';) ++end;
    if (end > begin) visit(text.substr(begin, end - begin));
  }
}

std::vector<std::string_view> words_of(std::string_view text);
std::string join(const std::vector<std::string>& parts, std::string_view separator);
std::string replace_all(std::string_view text, std::string_view old_text, std::string_view new_text);

// 29000 as "29,000".
std::string with_commas(int64_t number);

// 3725 as "1 h 02 min".
std::string as_duration(double seconds);

// The start of a user's text, in quotes and without control characters, for a message.
std::string excerpt(std::string_view text, size_t max_bytes = 60);

// As one word of a shell command.
std::string quote_for_shell(std::string_view text);

// The longest start of UTF-8 `text` that fits in `max_bytes` and ends between characters.
std::string_view cut_at_character(std::string_view text, size_t max_bytes);

// An environment variable; empty if it is not set.
std::string environment_variable(const char* name);

}  // namespace convoy
