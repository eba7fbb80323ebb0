#include "metrics/tokenization.h"

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "base/strings.h"
#include "text/unicode.h"

namespace convoy {
namespace {

using CharacterTest = bool (*)(char32_t);

bool is_digit(char32_t c) { return c >= '0' && c <= '9'; }
bool is_not_digit(char32_t c) { return !is_digit(c); }
bool is_not_number(char32_t c) { return !is_number(c); }
bool is_period_or_comma(char32_t c) { return c == '.' || c == ','; }
bool is_hyphen(char32_t c) { return c == '-'; }
bool is_ascii_symbol(char32_t c) {
  return std::u32string_view(U"{|}~[\\]^_`!\"#$%&()*+:;<=>?@/").find(c) != std::u32string_view::npos;
}

// The ranges that sacreBLEU's test amounts to. It compares with malformed bounds for two supplementary planes, which
// leaves those out and takes in general punctuation and symbols.
bool is_chinese(char32_t c) {
  constexpr std::array<std::pair<char32_t, char32_t>, 13> kRanges = {{{0x2001, 0x2A6D},
                                                                      {0x2E80, 0x2FDF},
                                                                      {0x2FF0, 0x303F},
                                                                      {0x3100, 0x312F},
                                                                      {0x31A0, 0x31EF},
                                                                      {0x3200, 0x4DB5},
                                                                      {0x4E00, 0x9FBB},
                                                                      {0xF900, 0xFA2D},
                                                                      {0xFA30, 0xFA6A},
                                                                      {0xFA70, 0xFAD9},
                                                                      {0xFE10, 0xFE1F},
                                                                      {0xFE30, 0xFE4F},
                                                                      {0xFF00, 0xFFEF}}};
  return std::ranges::any_of(kRanges, [c](const auto& range) { return c >= range.first && c <= range.second; });
}

// Puts spaces around one of each two neighbouring characters that pass their tests, as a regular expression's
// substitution would: matches do not overlap.
std::u32string separate_pairs(const std::u32string& text, CharacterTest first, CharacterTest second,
                              bool around_first) {
  std::u32string result;
  for (size_t i = 0; i < text.size(); ++i) {
    if (i + 1 < text.size() && first(text[i]) && second(text[i + 1])) {
      around_first ? result.append({' ', text[i], ' ', text[i + 1]}) : result.append({text[i], ' ', text[i + 1], ' '});
      ++i;
    } else {
      result += text[i];
    }
  }
  return result;
}

// The rules of WMT's mteval-v13a.
std::u32string separate_ascii_punctuation(std::u32string_view text) {
  std::u32string spaced = isolate_characters(text, is_ascii_symbol);
  spaced = separate_pairs(spaced, is_not_digit, is_period_or_comma, false);
  spaced = separate_pairs(spaced, is_period_or_comma, is_not_digit, true);
  return separate_pairs(spaced, is_digit, is_hyphen, false);
}

std::string unescape_markup(std::string text) {
  for (const auto& [markup, plain] :
       {std::pair{"<skipped>", ""}, {"&quot;", "\""}, {"&amp;", "&"}, {"&lt;", "<"}, {"&gt;", ">"}}) {
    text = replace_all(text, markup, plain);
  }
  return text;
}

}  // namespace

std::u32string isolate_characters(std::u32string_view text, CharacterTest should_isolate) {
  std::u32string result;
  for (const char32_t c : text) should_isolate(c) ? result.append({' ', c, ' '}) : result += c;
  return result;
}

std::u32string tokenize_for_bleu(std::string_view text, const std::string& name) {
  if (name == "13a") return separate_ascii_punctuation(code_points(" " + unescape_markup(std::string(text)) + " "));
  std::u32string characters = code_points(text);
  while (!characters.empty() && is_space(characters.back())) characters.pop_back();
  if (name == "char") return isolate_characters(characters, [](char32_t) { return true; });
  if (name == "zh") {
    characters.erase(characters.begin(), std::ranges::find_if_not(characters, is_space));
    return separate_ascii_punctuation(isolate_characters(characters, is_chinese));
  }
  if (name == "intl") {
    characters = separate_pairs(characters, is_not_number, is_punctuation, false);
    return isolate_characters(separate_pairs(characters, is_punctuation, is_not_number, true), is_symbol);
  }
  return characters;
}

std::string choose_tokenization(const std::vector<std::vector<std::string>>& references) {
  using enum ScriptGroup;
  std::map<ScriptGroup, int64_t> letter_counts;
  for (const auto& alternatives : references) {
    const std::string& text = alternatives.front();
    for (const char32_t c : code_points(text)) letter_counts[get_script_group(c)] += is_letter(c) ? 1 : 0;
  }
  // A Chinese character says about as much as three Latin letters.
  const int64_t han_count = letter_counts[kHan], other_count = letter_counts[kKana] + letter_counts[kSoutheastAsian];
  if (3 * (han_count + other_count) <= letter_counts[kSpaced]) return "13a";
  return 10 * other_count < han_count ? "zh" : "char";
}

}  // namespace convoy
