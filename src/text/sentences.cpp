#include "text/sentences.h"

#include <unicode/brkiter.h>
#include <unicode/uchar.h>

#include <algorithm>
#include <memory>

#include "base/errors.h"
#include "base/strings.h"
#include "text/unicode.h"

namespace convoy {
namespace {

// The source's language is unknown, and other languages' abbreviations include English words, such as "ago.".
std::unique_ptr<icu::BreakIterator> make_sentence_iterator() {
  UErrorCode status = U_ZERO_ERROR;
  std::unique_ptr<icu::BreakIterator> iterator(icu::BreakIterator::createSentenceInstance("en@ss=standard", status));
  if (status > U_ZERO_ERROR) fail("ICU has no sentence boundary rules: {}", u_errorName(status));
  return iterator;
}

// A period ends a sentence only before a capital, so text without any is shown to ICU in capitals.
icu::UnicodeString capitalize_if_caseless(const icu::UnicodeString& text) {
  icu::UnicodeString capitals = text;
  for (int32_t i = 0; i < text.length(); ++i) {
    if (u_isupper(text[i]) != 0) return text;
    capitals.setCharAt(i, static_cast<char16_t>(u_toupper(text[i])));
  }
  return capitals;
}

// Whether the text before `end` is a word such as "J. " or "Dr. ".
bool follows_short_abbreviation(const icu::UnicodeString& text, int32_t end) {
  if (text[end - 1] != u' ' || text[end - 2] != u'.') return false;
  const int32_t first = u_islower(text[end - 3]) != 0 ? end - 4 : end - 3;
  return u_isupper(text[first]) != 0 && u_isalnum(text[first - 1]) == 0;
}

// French, and tokenised text, put a space before a closing quote.
int32_t skip_closing_quote(const icu::UnicodeString& text, int32_t end) {
  const bool is_last = end + 1 == text.length();
  const bool is_closing =
      (U_GET_GC_MASK(text[end]) & (U_GC_PF_MASK | U_GC_PE_MASK)) != 0 || (text[end] == u'"' && is_last);
  if (!is_closing) return end;
  return is_last ? end + 1 : text[end + 1] == u' ' ? end + 2 : end;
}

bool is_address(std::string_view word) {
  const size_t at_sign = word.find('@');
  return is_ascii(word.substr(0, word.find("://"))) &&
         (word.find("://") != std::string_view::npos || word.starts_with("www.") ||
          (at_sign > 0 && word.find('.', at_sign) < word.size() - 1));
}

}  // namespace

std::vector<std::string> split_sentences(const std::string& text) {
  if (is_ascii(text) && text.find_first_of(".?!") >= text.size() - 1) return {text};
  thread_local const std::unique_ptr<icu::BreakIterator> iterator = make_sentence_iterator();
  const icu::UnicodeString original = icu::UnicodeString::fromUTF8(text), analyzed = capitalize_if_caseless(original);
  iterator->setText(analyzed);
  std::vector<std::string> sentences;
  for (int32_t begin = iterator->first(), end = iterator->next(); end != icu::BreakIterator::DONE;
       end = iterator->next()) {
    if (end <= begin) continue;
    end = skip_closing_quote(original, end);
    // With no space after it, an ASCII mark is inside a word, as in a URL's query.
    const bool is_inside_word = original[end - 1] != u' ' && original[end - 1] < 0x80 && original[end] < 0x80;
    if (end < original.length() && (is_inside_word || follows_short_abbreviation(original, end))) continue;
    icu::UnicodeString(original, begin, end - begin).trim().toUTF8String(sentences.emplace_back());
    begin = end;
  }
  return sentences;
}

void append_sentence(std::string& text, std::string_view sentence) {
  if (!text.empty()) {
    const char32_t last = code_points(std::string_view(text).substr(cut_at_character(text, text.size() - 1).size()))[0];
    const ScriptGroup group = get_script_group(last);
    const bool is_cjk_punctuation = (last >= 0x3000 && last <= 0x303F) || (last >= 0xFF00 && last <= 0xFF65);
    if (group != ScriptGroup::kHan && group != ScriptGroup::kKana && !is_cjk_punctuation) text += ' ';
  }
  text += sentence;
}

bool has_translatable_text(std::string_view text) {
  bool has_letter = false;
  for_each_word(text, [&](std::string_view word) {
    has_letter = has_letter || (!is_address(word) && std::ranges::any_of(code_points(word), is_letter));
  });
  return has_letter;
}

}  // namespace convoy
