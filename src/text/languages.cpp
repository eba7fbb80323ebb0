#include "text/languages.h"

#include <unicode/locid.h>
#include <unicode/unistr.h>

#include <algorithm>
#include <map>

#include "base/strings.h"
#include "text/unicode.h"

namespace convoy {
namespace {

// In lower case. It is the code itself if ICU has no name.
std::string get_display_name(const icu::Locale& language, const icu::Locale& display_language) {
  icu::UnicodeString name;
  std::string text;
  return lowercased(language.getDisplayLanguage(display_language, name).toUTF8String(text));
}

// With an empty `display_language`, each language's own name.
std::map<std::string, std::string> map_names_to_codes(const std::string& display_language) {
  std::map<std::string, std::string> codes;
  for (const char* const* code = icu::Locale::getISOLanguages(); *code != nullptr; ++code) {
    const std::string name = get_display_name(*code, display_language.empty() ? *code : display_language.c_str());
    if (name != *code) codes.emplace(name, *code);
  }
  return codes;
}

}  // namespace

std::string find_language_by_code(const std::string& text) {
  const auto is_code_character = [](char c) {
    return (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') || c == '-' || c == '_';
  };
  if (text.size() < 2 || text.size() > 12 || !std::ranges::all_of(text, is_code_character)) return "";
  const icu::Locale locale = icu::Locale::createCanonical(replace_all(text, "-", "_").c_str());
  const std::string code = locale.getLanguage();
  const bool is_known = get_display_name(locale, icu::Locale::getEnglish()) != code;
  return is_known && *locale.getVariant() == '\0' ? code : "";
}

std::string find_language_by_name(const std::string& text, const std::string& display_language) {
  static const auto english_names = map_names_to_codes("en"), own_names = map_names_to_codes("");
  for (const auto* names : {&english_names, &own_names}) {
    if (names->contains(text)) return names->at(text);
  }
  return display_language.empty() ? "" : map_names_to_codes(display_language)[text];
}

}  // namespace convoy
