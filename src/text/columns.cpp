#include "text/columns.h"

#include <algorithm>
#include <charconv>
#include <set>

#include "base/errors.h"
#include "base/strings.h"
#include "text/cleaning.h"
#include "text/languages.h"
#include "text/sentences.h"
#include "text/unicode.h"

namespace convoy {
namespace {

using Indices = std::vector<size_t>;

// Sources and their targets. The first three settle a table that also has others.
constexpr std::array<std::array<std::string_view, 2>, 17> kWellKnownNames = {{{"source", "target"},
                                                                              {"src", "tgt"},
                                                                              {"src", "trg"},
                                                                              {"source", "translation"},
                                                                              {"original", "translation"},
                                                                              {"text", "translation"},
                                                                              {"sentence", "translation"},
                                                                              {"document", "summary"},
                                                                              {"text", "summary"},
                                                                              {"text", "title"},
                                                                              {"article", "highlights"},
                                                                              {"article", "headline"},
                                                                              {"article", "summary"},
                                                                              {"abstract", "title"},
                                                                              {"input", "output"},
                                                                              {"question", "answer"},
                                                                              {"prompt", "response"}}};
constexpr size_t kDecisiveNameCount = 3;

size_t count_words(const std::string& cell) { return words_of(cell).size(); }

bool is_identifier(const std::string& text) {
  return is_ascii(text) && count_words(text) == 1 && text.find_first_of("0123456789_") != std::string::npos;
}

// Not a number, a URL, an id, a hash, or the licence that Tatoeba's files give in a column.
bool is_text(const std::string& cell) {
  const std::string text = clean(cell);
  return has_translatable_text(text) && !is_identifier(text) && !text.starts_with("CC-BY");
}

// Without blank ones.
Strings get_cells(const TableSample& sample, size_t column) {
  Strings cells;
  for (const Strings& row : sample.rows) {
    if (column < row.size() && !clean(row[column]).empty()) cells.push_back(row[column]);
  }
  return cells;
}

template <class Predicate>
bool is_majority(const Strings& cells, Predicate predicate) {
  return 2 * std::ranges::count_if(cells, predicate) > std::ssize(cells);
}

bool has_several_words(const std::string& cell) { return count_words(cell) > 1; }

bool is_ascii_word(const std::string& cell) { return is_ascii(cell) && count_words(cell) == 1; }

size_t count_columns(const TableSample& sample) {
  size_t count = sample.names.size();
  for (const Strings& row : sample.rows) count = std::max(count, row.size());
  return count;
}

// A column of labels, such as a language or a genre, has few values.
Indices find_text_columns(const TableSample& sample) {
  Indices columns;
  for (size_t column = 0, count = std::min<size_t>(count_columns(sample), 1000); column < count; ++column) {
    const Strings cells = get_cells(sample, column);
    const size_t value_count = std::set(cells.begin(), cells.end()).size();
    const bool is_label = count > 2 && 5 * value_count <= cells.size() && is_majority(cells, is_ascii_word);
    if (is_majority(cells, is_text) && !is_label) columns.push_back(column);
  }
  return columns;
}

// "translation.Source_Text" is "source".
std::string simplify_name(const std::string& name) {
  std::string simple = normalize_name(name.substr(name.rfind('.', name.size() - 2) + 1));
  while (!simple.empty() && std::isdigit(static_cast<unsigned char>(simple.back())) != 0) simple.pop_back();
  for (const std::string word : {"text", "sentence"}) {
    for (const char separator : {' ', '_'}) {
      if (simple.ends_with(separator + word)) return simple.substr(0, simple.size() - word.size() - 1);
      if (simple.starts_with(word + separator)) return simple.substr(word.size() + 1);
    }
  }
  return simple;
}

// A name may have a region, as in "English (US)".
std::string find_language(const std::string& name, const std::string& display_language = "") {
  if (count_words(name) > 3) return "";
  const std::string simple = simplify_name(name), code = find_language_by_code(simple);
  return code.empty() ? find_language_by_name(simple.substr(0, simple.find(" (")), display_language) : code;
}

bool is_well_known_name(const std::string& name) {
  return std::ranges::any_of(kWellKnownNames, [simple = simplify_name(name)](const auto& pair) {
    return std::ranges::count(pair, simple) > 0;
  });
}

// Empty unless exactly one pair of names applies.
Indices find_well_known_pair(const Strings& names, const Indices& columns) {
  Indices found;
  for (size_t index = 0; index < kWellKnownNames.size() && (index > kDecisiveNameCount || found.empty()); ++index) {
    Indices matches;
    for (const std::string_view name : kWellKnownNames.at(index)) {
      const size_t count = matches.size();
      std::ranges::copy_if(columns, std::back_inserter(matches),
                           [&](size_t i) { return i < names.size() && simplify_name(names[i]) == name; });
      if (matches.size() != count + 1) break;
      if (count == 1) found.insert(found.end(), matches.begin(), matches.end());
    }
  }
  return found.size() == 2 ? found : Indices{};
}

Indices list_indices(size_t count) {
  Indices indices;
  for (size_t i = 0; i < count; ++i) indices.push_back(i);
  return indices;
}

Indices find_default_columns(const TableSample& sample) {
  Indices texts = find_text_columns(sample), all = list_indices(count_columns(sample));
  if (Indices named = find_well_known_pair(sample.names, texts.size() < 2 ? all : texts); !named.empty()) return named;
  if (texts.size() > 2) {
    Indices languages;
    std::ranges::copy_if(texts, std::back_inserter(languages), [&](size_t i) {
      return i < sample.names.size() &&
             (sample.names[i].starts_with("translation.") || !find_language(sample.names[i]).empty());
    });
    return languages;
  }
  if (texts.size() == 2 || all.size() != 2) return texts;
  // Two columns are a pair, whatever they hold, unless one only numbers or scores the other.
  const Strings others = texts.empty() ? Strings{} : get_cells(sample, 1 - texts.front());
  return others.empty() || is_majority(others, has_several_words) ? all : texts;
}

std::string describe_top(const TableSample& sample) {
  return sample.names.empty() ? "its first row is " + format_row(sample.rows.front())
                              : "its columns are " + format_row(sample.names);
}

}  // namespace

Strings parse_columns(const std::string& columns) {
  Strings names;
  if (columns.empty()) return names;
  for (const std::string_view name : split(columns, ',')) names.push_back(normalize_name(name));
  if (names.size() != 2 || names[0].empty() || names[1].empty()) {
    refuse("--columns takes the source's and the target's name or number, such as 1,2 or text,title; not {}",
           excerpt(columns));
  }
  return names;
}

std::optional<size_t> parse_column_index(const std::string& column) {
  size_t number = 0;
  const char* end = column.data() + column.size();
  if (std::from_chars(column.data(), end, number).ptr != end) return std::nullopt;
  if (number == 0) refuse("--columns counts from 1, so there is no column {}", column);
  return number - 1;
}

std::string normalize_name(std::string_view name) { return clean(name, {.lowercase = true, .version = 1}); }

std::string format_row(const Strings& cells) {
  Strings shown;
  for (size_t i = 0; i < std::min<size_t>(cells.size(), 12); ++i) {
    shown.push_back(fmt::format("{} {}", i + 1, excerpt(clean(cells[i]), 40)));
  }
  return join(shown, ", ");
}

bool has_well_known_names(const Strings& names) {
  return !find_well_known_pair(names, list_indices(names.size())).empty();
}

bool is_header(const Strings& row, const TableSample& body) {
  if (std::ranges::any_of(row, [](const std::string& cell) { return count_words(cell) > 3; })) return false;
  if (has_well_known_names(row)) return true;
  Indices texts = find_text_columns(body);
  std::erase_if(texts, [&](size_t column) { return column >= row.size(); });
  const bool is_above_text = texts.size() >= 2;
  if (!is_above_text) texts = list_indices(row.size());
  if (texts.size() < 2) return false;

  // A word stands above numbers or ids.
  for (size_t column = 0; column < row.size() && row.size() > 2; ++column) {
    const Strings cells = get_cells(body, column);
    if (is_text(row[column]) && !cells.empty() && std::ranges::none_of(cells, is_text)) return true;
  }
  // A pair has the same meaning twice, and a header has two: "German" and "Deutsch" are a pair.
  std::set<std::string> meanings;
  size_t known_count = 0;
  const std::string first_language = find_language(row[texts[0]]);
  const std::string display_language = first_language.empty() ? find_language(row[texts[1]]) : first_language;
  for (const size_t column : texts) {
    // Programs name columns "Column1" or, as pandas does, from 0.
    const std::string name = normalize_name(row[column]);
    const bool is_generated = is_above_text && ((is_identifier(name) && has_translatable_text(name)) ||
                                                name == std::to_string(column + texts.size() - row.size()));
    std::string meaning = find_language(name, display_language);
    if (is_well_known_name(name)) meaning = name;
    known_count += meaning.empty() ? 0 : 1;
    if (!meaning.empty() || is_generated) meanings.insert(meaning.empty() ? name : meaning);
  }
  const Strings cells = get_cells(body, texts[0]);
  if (known_count == 1 && meanings.size() == 1 && std::ranges::none_of(row, has_several_words) &&
      is_majority(cells, has_several_words)) {
    refuse("the first row of {}, {}, may be a header or a pair; give --header or --no-header", body.file,
           format_row(row));
  }
  return meanings.size() >= 2;
}

std::array<size_t, 2> choose_columns(const TableSample& sample, const Strings& requested) {
  Indices columns = requested.empty() ? find_default_columns(sample) : Indices{};
  for (const std::string& column : requested) {
    const auto named = std::ranges::find(sample.names, column, normalize_name);
    columns.push_back(
        parse_column_index(column).value_or(named == sample.names.end() ? SIZE_MAX : named - sample.names.begin()));
    if (columns.back() >= count_columns(sample)) {
      refuse("{} has no columns {}; {}; choose two with --columns, or name its real --format or --delimiter",
             sample.file, join(requested, " and "), describe_top(sample));
    }
  }
  if (columns.size() != 2) {
    const size_t count = find_text_columns(sample).size();
    refuse("{} has {} column{} of text; {}; choose the source's and the target's with --columns{}", sample.file, count,
           count == 1 ? "" : "s", describe_top(sample), count_columns(sample) < 2 ? ", or give --delimiter" : "");
  }
  return {columns[0], columns[1]};
}

}  // namespace convoy
