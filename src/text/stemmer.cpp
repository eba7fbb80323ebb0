#include "text/stemmer.h"

#include <algorithm>
#include <initializer_list>

#include "base/strings.h"

namespace convoy {
namespace {

// The word as consonants and vowels: "toy" is "cvc", and "syzygy" is "cvcvcv".
std::string pattern_of(std::string_view word) {
  std::string pattern;
  for (const char letter : word) {
    const bool vowel = std::string_view("aeiou").find(letter) != std::string_view::npos;
    pattern += vowel || (letter == 'y' && pattern.ends_with('c')) ? 'v' : 'c';
  }
  return pattern;
}

// Porter's m: how often a consonant follows a vowel.
int measure(std::string_view stem) {
  const std::string pattern = pattern_of(stem);
  int count = 0;
  for (size_t at = pattern.find("vc"); at != std::string::npos; at = pattern.find("vc", at + 1)) ++count;
  return count;
}

bool has_vowel(std::string_view stem) { return pattern_of(stem).find('v') != std::string::npos; }

bool ends_in_any(std::string_view word, std::string_view letters) {
  return !word.empty() && letters.find(word.back()) != std::string_view::npos;
}

bool ends_in_short_syllable(std::string_view stem) {
  return pattern_of(stem).ends_with("cvc") && !ends_in_any(stem, "wxy");
}

bool ends_in_double_consonant(std::string_view stem) {
  return stem.size() > 1 && stem.back() == stem[stem.size() - 2] && pattern_of(stem).ends_with('c');
}

// `rules` are "suffix>replacement". The first whose suffix fits is the only one tried; its stem must meet `condition`.
template <class Condition>
bool apply(std::string& word, std::string_view rules, Condition condition) {
  for (const std::string_view rule : words_of(rules)) {
    const size_t arrow = rule.find('>');
    if (!word.ends_with(rule.substr(0, arrow))) continue;
    const std::string stem = word.substr(0, word.size() - arrow);
    if (!condition(stem)) return false;
    word = stem + std::string(rule.substr(arrow + 1));
    return true;
  }
  return false;
}

bool always(std::string_view /*stem*/) { return true; }
bool is_measurable(std::string_view stem) { return measure(stem) > 0; }
bool is_long(std::string_view stem) { return measure(stem) > 1; }

void remove_inflection(std::string& word) {
  apply(word, "sses>ss ies>i ss>ss s>", always);
  if (word.ends_with("eed")) {
    apply(word, "eed>ee", is_measurable);
  } else if (apply(word, "ed> ing>", has_vowel) && !apply(word, "at>ate bl>ble iz>ize", always)) {
    if (ends_in_double_consonant(word)) {
      if (!ends_in_any(word, "lsz")) word.pop_back();
    } else if (measure(word) == 1 && ends_in_short_syllable(word)) {
      word += 'e';
    }
  }
  apply(word, "y>i", has_vowel);
}

}  // namespace

std::string porter_stem(std::string_view word) {
  std::string stem(word);
  if (word.size() < 3 || !std::ranges::all_of(word, [](char letter) { return letter >= 'a' && letter <= 'z'; })) {
    return stem;
  }
  remove_inflection(stem);
  apply(stem,
        "ational>ate tional>tion enci>ence anci>ance izer>ize abli>able alli>al entli>ent eli>e ousli>ous ization>ize "
        "ation>ate ator>ate alism>al iveness>ive fulness>ful ousness>ous aliti>al iviti>ive biliti>ble",
        is_measurable);
  apply(stem, "icate>ic ative> alize>al iciti>ic ical>ic ful> ness>", is_measurable);
  apply(stem, "al> ance> ence> er> ic> able> ible> ant> ement> ment> ent> ion> ou> ism> ate> iti> ous> ive> ize>",
        [&](std::string_view rest) { return is_long(rest) && (!stem.ends_with("ion") || ends_in_any(rest, "st")); });
  apply(stem, "e>",
        [](std::string_view rest) { return is_long(rest) || (is_measurable(rest) && !ends_in_short_syllable(rest)); });
  if (stem.ends_with("ll") && is_long(stem)) stem.pop_back();
  return stem;
}

std::string stemmed(std::string_view text) {
  std::vector<std::string> stems;
  for_each_word(text, [&](std::string_view word) { stems.push_back(porter_stem(word)); });
  return join(stems, " ");
}

}  // namespace convoy
