// How a table is delimited and quoted, judging by some of its lines.
#pragma once

#include <deque>
#include <optional>

#include "base/options.h"
#include "text/row_parser.h"

namespace convoy {

using Lines = std::deque<std::string>;

struct Row {
  Strings cells;
  int64_t last_line = 0;
  bool has_bare_quote = false;
};

// The well-formed rows, other than blank ones.
std::vector<Row> parse_rows(const Lines& lines, const Dialect& dialect);

// The most frequent number of cells above one, and how many rows have it.
std::pair<size_t, int> find_usual_width(const std::vector<Row>& rows);

// Of the lines that are not blank, those with a tab between two cells.
double compute_tab_fraction(const Lines& lines);

// The comma or semicolon that splits more than `min_agreement` of the rows into one width.
std::optional<std::string> find_csv_delimiter(const Lines& lines, double min_agreement);

// Whether a spreadsheet has quoted the cells, or the quotes belong to the text; nothing if both readings fit.
std::optional<bool> detect_quoting(const Lines& lines, const std::string& delimiter, bool is_start_of_file);

}  // namespace convoy
