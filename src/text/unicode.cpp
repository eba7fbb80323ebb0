#include "text/unicode.h"

#include <unicode/bytestream.h>
#include <unicode/casemap.h>
#include <unicode/normalizer2.h>
#include <unicode/uchar.h>
#include <unicode/uscript.h>
#include <unicode/utf8.h>

#include <algorithm>
#include <array>

#include "base/errors.h"

namespace convoy {
namespace {

// Removes the first character from `text`. It is negative if the bytes are not UTF-8.
int32_t take_character(std::string_view& text) {
  const auto* bytes = reinterpret_cast<const uint8_t*>(text.data());
  const auto size = static_cast<int32_t>(std::min<size_t>(text.size(), U8_MAX_LENGTH));
  int32_t index = 0, character = 0;
  U8_NEXT(bytes, index, size, character);
  text.remove_prefix(index);
  return character;
}

unsigned char highest_byte(std::string_view text) {
  unsigned char highest = 0;
  for (const unsigned char byte : text) highest = std::max(highest, byte);
  return highest;
}

bool has_category(char32_t character, uint32_t mask) { return (U_GET_GC_MASK(character) & mask) != 0; }

void check_status(UErrorCode status) {
  if (status > U_ZERO_ERROR) fail("ICU cannot convert text: {}", u_errorName(status));
}

// Sorting a run of combining marks takes quadratic time, so text is normalised in pieces that end after this many in a
// row. Unicode's stream-safe format allows 30.
size_t find_piece_size(std::string_view text, const icu::Normalizer2& normalizer) {
  constexpr int kMaxMarkCount = 256;
  std::string_view rest = text;
  for (int mark_count = 0; rest.size() > kMaxMarkCount && mark_count < kMaxMarkCount;) {
    mark_count = normalizer.hasBoundaryBefore(take_character(rest)) == 0 ? mark_count + 1 : 0;
  }
  return rest.size() > kMaxMarkCount ? text.size() - rest.size() : text.size();
}

}  // namespace

bool is_ascii(std::string_view text) { return highest_byte(text) < 0x80; }

bool is_utf8(std::string_view text) {
  if (is_ascii(text)) return true;
  while (!text.empty()) {
    if (take_character(text) < 0) return false;
  }
  return true;
}

int64_t count_utf8_evidence(std::string_view bytes) {
  int64_t count = 0;
  while (!bytes.empty()) {
    const int32_t character = take_character(bytes);
    count += character < 0 ? -1 : character >= 0x80 ? 1 : 0;
  }
  return count;
}

std::u32string code_points(std::string_view text) {
  std::u32string characters;
  characters.reserve(text.size());
  while (!text.empty()) {
    const int32_t character = take_character(text);
    characters += character < 0 ? U'\uFFFD' : static_cast<char32_t>(character);
  }
  return characters;
}

std::string composed(std::string_view text) {
  if (highest_byte(text) < 0xCC) return std::string(text);  // nothing below U+0300 composes
  UErrorCode status = U_ZERO_ERROR;
  const icu::Normalizer2* normalizer = icu::Normalizer2::getNFCInstance(status);
  check_status(status);
  std::string result;
  icu::StringByteSink sink(&result);
  while (!text.empty()) {
    const size_t size = find_piece_size(text, *normalizer);
    normalizer->normalizeUTF8(0, text.substr(0, size), sink, nullptr, status);
    text.remove_prefix(size);
  }
  check_status(status);
  return result;
}

std::string lowercased(std::string_view text) {
  std::string result;
  for (const char32_t character : code_points(text)) append_utf8(result, to_lower(character));
  return result;
}

std::string lowercase_in_context(std::string_view text) {
  UErrorCode status = U_ZERO_ERROR;
  std::string result;
  icu::StringByteSink sink(&result);
  icu::CaseMap::utf8ToLower(/*locale=*/"", 0, text, sink, nullptr, status);
  check_status(status);
  return result;
}

void append_utf8(std::string& text, char32_t character) {
  if (character < 0x80) {
    text += static_cast<char>(character);
    return;
  }
  std::array<uint8_t, U8_MAX_LENGTH> bytes{};
  int32_t size = 0;
  U8_APPEND_UNSAFE(bytes, size, character);
  text.append(bytes.begin(), bytes.begin() + size);
}

bool is_space(char32_t character) {
  if (character <= 0x85) {
    return (character >= 9 && character <= 13) || (character >= 28 && character <= 32) || character == 0x85;
  }
  return has_category(character, U_GC_Z_MASK);
}

bool is_alphanumeric(char32_t character) { return has_category(character, U_GC_L_MASK | U_GC_M_MASK | U_GC_N_MASK); }

bool is_letter(char32_t character) { return has_category(character, U_GC_L_MASK); }

bool is_number(char32_t character) { return has_category(character, U_GC_N_MASK); }

bool is_punctuation(char32_t character) { return has_category(character, U_GC_P_MASK); }

bool is_symbol(char32_t character) { return has_category(character, U_GC_S_MASK); }

char32_t to_lower(char32_t character) { return u_tolower(static_cast<UChar32>(character)); }

char32_t to_upper(char32_t character) { return u_toupper(static_cast<UChar32>(character)); }

ScriptGroup get_script_group(char32_t character) {
  if (character < 0xE00) return ScriptGroup::kSpaced;  // Thai is the first of the others
  UErrorCode status = U_ZERO_ERROR;
  switch (uscript_getScript(static_cast<UChar32>(character), &status)) {
    case USCRIPT_HAN:
      return ScriptGroup::kHan;
    case USCRIPT_HIRAGANA:
    case USCRIPT_KATAKANA:
      return ScriptGroup::kKana;
    case USCRIPT_THAI:
    case USCRIPT_LAO:
    case USCRIPT_KHMER:
    case USCRIPT_MYANMAR:
    case USCRIPT_TIBETAN:
      return ScriptGroup::kSoutheastAsian;
    default:
      return ScriptGroup::kSpaced;
  }
}

}  // namespace convoy
