#include "base/strings.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>

namespace convoy {

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  for (size_t end = text.find(separator); end != std::string_view::npos; end = text.find(separator)) {
    pieces.push_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  pieces.push_back(text);
  return pieces;
}

std::vector<std::string_view> words_of(std::string_view text) {
  std::vector<std::string_view> words;
  for_each_word(text, [&](std::string_view word) { words.push_back(word); });
  return words;
}

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  return fmt::to_string(fmt::join(parts, separator));
}

std::string replace_all(std::string_view text, std::string_view old_text, std::string_view new_text) {
  std::string result;
  for (size_t index = text.find(old_text); index != std::string_view::npos; index = text.find(old_text)) {
    result.append(text.substr(0, index)).append(new_text);
    text.remove_prefix(index + old_text.size());
  }
  return result.append(text);
}

std::string with_commas(int64_t number) { return fmt::to_string(fmt::group_digits(number)); }

std::string as_duration(double seconds) {
  const int64_t whole = std::llround(seconds);
  if (whole < 60) return fmt::format("{} s", whole);
  if (whole < 3600) return fmt::format("{} min {:02} s", whole / 60, whole % 60);
  return fmt::format("{} h {:02} min", whole / 3600, whole / 60 % 60);
}

std::string excerpt(std::string_view text, size_t max_bytes) {
  std::string start(cut_at_character(text, max_bytes));
  std::ranges::replace_if(start, [](unsigned char byte) { return byte < ' '; }, ' ');
  return fmt::format("\"{}{}\"", start, start.size() < text.size() ? "..." : "");
}

std::string quote_for_shell(std::string_view text) { return "'" + replace_all(text, "'", R"('\'')") + "'"; }

std::string_view cut_at_character(std::string_view text, size_t max_bytes) {
  while (max_bytes > 0 && max_bytes < text.size() && (text[max_bytes] & 0xC0) == 0x80) --max_bytes;
  return text.substr(0, max_bytes);
}

std::string environment_variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace convoy
