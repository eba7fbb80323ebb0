#include "text/cleaning.h"

#include <cctype>
#include <utility>

#include "text/unicode.h"

namespace convoy {
namespace {

constexpr char32_t kByteOrderMark = 0xFEFF;  // found inside files that were joined with cat

bool is_control(char32_t character) { return character < 0x20 || (character >= 0x7F && character < 0xA0); }

bool is_no_break_space(char32_t character) { return character == 0xA0 || character == 0x2007 || character == 0x202F; }

// ZWNJ, ZWJ and the word joiner.
bool is_joiner(char32_t character) { return character == 0x200C || character == 0x200D || character == 0x2060; }

// Whether the text is printable ASCII with single spaces between words, as most lines are.
bool is_tidy(std::string_view text) {
  unsigned untidy = 0;
  for (const unsigned char byte : text) untidy |= static_cast<unsigned>(byte < 0x20 || byte > 0x7E);
  for (size_t i = 1; i < text.size(); ++i) {
    untidy |= static_cast<unsigned>(text[i] == ' ') & static_cast<unsigned>(text[i - 1] == ' ');
  }
  return untidy == 0 && !text.starts_with(' ') && !text.ends_with(' ');
}

}  // namespace

void CleaningSettings::declare(Options& options) {
  options.add("lowercase", lowercase, "Lowercase the text");
  options.add("punctuation", punctuation, "Keep it, delete its ASCII marks, or drop it all and let it separate words")
      .one_of({"keep", "delete-ascii", "separate"});
  options.add("delete-digits", delete_digits, "Delete the digits 0 to 9");
}

std::string clean(std::string_view text, const CleaningSettings& settings) {
  const bool separates = settings.punctuation == "separate", deletes = settings.punctuation == "delete-ascii";
  if (!settings.lowercase && !separates && !deletes && !settings.delete_digits && is_tidy(text)) {
    return std::string(text);
  }

  const bool is_current = settings.version >= 2,
             lowers_in_context = settings.lowercase && is_current && !is_ascii(text);
  std::string cleaned;
  cleaned.reserve(text.size());
  char32_t gap = 0;  // what separates the next word from the last
  for (const char32_t character :
       code_points(lowers_in_context ? composed(lowercase_in_context(text)) : composed(text))) {
    const int ascii = character < 0x80 ? static_cast<int>(character) : 0;
    if (character == kByteOrderMark || (deletes && std::ispunct(ascii) != 0) ||
        (settings.delete_digits && std::isdigit(ascii) != 0)) {
      continue;
    }
    const bool joins = is_current && is_joiner(character) && gap == 0 && !cleaned.empty();
    if (is_control(character) || is_space(character) || (separates && !joins && !is_alphanumeric(character))) {
      const bool stays = is_current && !separates && gap == 0 && is_no_break_space(character);
      if (!cleaned.empty()) gap = stays ? character : ' ';
      continue;
    }
    if (gap != 0) append_utf8(cleaned, std::exchange(gap, 0));
    append_utf8(cleaned, settings.lowercase ? to_lower(character) : character);
  }
  return cleaned;
}

}  // namespace convoy
