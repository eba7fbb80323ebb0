#include "text/dialect.h"

#include <algorithm>
#include <map>

#include "base/arithmetic.h"
#include "base/strings.h"
#include "text/cleaning.h"
#include "text/sentences.h"

namespace convoy {

std::vector<Row> parse_rows(const Lines& lines, const Dialect& dialect) {
  std::vector<Row> rows;
  RowParser parser(dialect);
  for (int64_t number = 0; const std::string& line : lines) {
    ++number;
    if (parser.add_line(line) != RowParser::Status::kComplete) continue;
    if (!clean(join(parser.cells(), "")).empty()) rows.push_back({parser.cells(), number, parser.has_bare_quote()});
  }
  return rows;
}

std::pair<size_t, int> find_usual_width(const std::vector<Row>& rows) {
  std::map<size_t, int> rows_by_width{{2, 0}};
  for (const Row& row : rows) {
    if (row.cells.size() > 1) ++rows_by_width[row.cells.size()];
  }
  return *std::ranges::max_element(rows_by_width, {}, [](const auto& entry) { return entry.second; });
}

double compute_tab_fraction(const Lines& lines) {
  const std::vector<Row> rows = parse_rows(lines, {"\t", /*quoted=*/false});
  const auto is_filled = [](const std::string& cell) { return !clean(cell).empty(); };
  return ratio(
      std::ranges::count_if(rows, [&](const Row& row) { return std::ranges::count_if(row.cells, is_filled) > 1; }),
      rows.size());
}

std::optional<std::string> find_csv_delimiter(const Lines& lines, double min_agreement) {
  const auto comma_rows = parse_rows(lines, {",", true}), semicolon_rows = parse_rows(lines, {";", true});
  const int commas = find_usual_width(comma_rows).second, semicolons = find_usual_width(semicolon_rows).second;
  if (ratio(std::max(commas, semicolons), std::max(comma_rows.size(), semicolon_rows.size())) <= min_agreement) {
    return std::nullopt;
  }
  // Of two that fit alike, quotes tell. Failing that, text is likelier to have a comma in every row than a semicolon.
  const auto rank = [](int fitting, const std::vector<Row>& rows) {
    return std::pair(fitting, -std::ranges::count_if(rows, &Row::has_bare_quote));
  };
  return rank(semicolons, semicolon_rows) >= rank(commas, comma_rows) ? ";" : ",";
}

std::optional<bool> detect_quoting(const Lines& lines, const std::string& delimiter, bool is_start_of_file) {
  RowParser parser({delimiter, /*quoted=*/true});
  // Programs quote the cells that need it, and some also those with a comma, or all text.
  bool is_needed = false, quotes_exactly_commas = true, quotes_all_text = true;
  int quoted_count = 0;
  for (const std::string& line : lines) {
    const RowParser::Status status = parser.add_line(line);
    if (status == RowParser::Status::kTextAfterQuote || parser.has_bare_quote()) return false;
    for (size_t index = 0; status == RowParser::Status::kComplete && index < parser.cells().size(); ++index) {
      const std::string& cell = parser.cells()[index];
      const auto has = [&](std::string_view text) { return cell.find(text) != std::string::npos; };
      const bool is_quoted = std::ranges::binary_search(parser.get_quoted_indices(), index);
      if (is_quoted && has(delimiter) && (has("\n") || parser.cells().size() == 1)) return false;
      is_needed = is_needed || has("\"") || has("\n") || has(delimiter);
      quotes_exactly_commas = quotes_exactly_commas && is_quoted == has(",");
      quotes_all_text = quotes_all_text && (is_quoted || !has_translatable_text(cell));
      quoted_count += is_quoted ? 1 : 0;
    }
  }
  const bool follows_a_rule = is_start_of_file && quoted_count >= 4 && (quotes_exactly_commas || quotes_all_text);
  return is_needed || follows_a_rule ? std::optional(true) : std::nullopt;
}

}  // namespace convoy
