#include "text/table_reader.h"

#include <algorithm>
#include <span>

#include "base/errors.h"
#include "base/strings.h"
#include "text/columns.h"
#include "text/dialect.h"
#include "text/sentences.h"

namespace convoy {
namespace {

constexpr size_t kMaxTitleRows = 10;

TableSample make_sample(const std::string& file, std::span<const Row> rows) {
  TableSample sample{.file = file};
  for (const Row& row : rows) sample.rows.push_back(row.cells);
  return sample;
}

std::optional<size_t> find_header(const std::string& file, std::span<const Row> rows, const Strings& columns,
                                  std::optional<bool> has_header) {
  if (has_header == false) return std::nullopt;
  const auto top = rows.first(std::min(rows.size(), kMaxTitleRows));
  const auto has_requested_names = [&](const Row& row) {
    return std::ranges::all_of(columns, [&](const std::string& column) {
      return parse_column_index(column) || std::ranges::count(row.cells, column, normalize_name) > 0;
    });
  };
  if (!std::ranges::all_of(columns, [](const std::string& column) { return parse_column_index(column).has_value(); })) {
    const auto named = std::ranges::find_if(top, has_requested_names);
    return named == top.end() ? std::nullopt : std::optional<size_t>(named - top.begin());
  }

  // Titles have fewer cells than the table, or text in only one.
  const size_t width = find_usual_width({rows.begin(), rows.end()}).first;
  const auto first_full = std::ranges::find_if(top, [&](const Row& row) {
    return row.cells.size() >= width && std::ranges::count_if(row.cells, has_translatable_text) > 1;
  });
  const size_t last_candidate = first_full == top.end() ? 0 : first_full - top.begin();
  for (size_t index = 0; index <= last_candidate; ++index) {
    if ((has_header && index == last_candidate) ||
        (!has_header && is_header(rows[index].cells, make_sample(file, rows.subspan(index + 1))))) {
      return index;
    }
  }
  if (const auto late = std::ranges::find_if(top, has_well_known_names, &Row::cells); late != top.end()) {
    refuse("{}, line {} looks like a header, {}, but follows the row {}; give its names to --columns, or --no-header",
           file, late->last_line, format_row(late->cells), format_row(top[last_candidate].cells));
  }
  return std::nullopt;
}

class TableReader final : public PairReader {
 public:
  TableReader(std::unique_ptr<LineReader> lines, const std::string& delimiter, std::optional<bool> is_quoted,
              const InputSettings& settings)
      : lines_(std::move(lines)),
        delimiter_(delimiter),
        is_quoted_(is_quoted ? is_quoted : detect_quoting(lines_->preview(), delimiter, /*is_start_of_file=*/true)),
        parser_(get_dialect()) {
    const std::vector<Row> rows = parse_rows(lines_->preview(), get_dialect());
    if (rows.empty()) return;
    const Strings columns = parse_columns(settings.columns);
    const std::optional<size_t> header = find_header(lines_->name(), rows, columns, settings.get_header());
    TableSample sample = make_sample(lines_->name(), std::span(rows).subspan(header ? *header + 1 : 0));
    if (header) {
      sample.names = names_ = rows[*header].cells;
      header_line_ = rows[*header].last_line;
      while (lines_->lines_read() < header_line_) lines_->next(line_);
    }
    const bool is_by_number = !columns.empty() && parse_column_index(columns[0]) && parse_column_index(columns[1]);
    if (!is_by_number) width_ = std::max(names_.size(), find_usual_width(rows).first);
    for (Strings& cells : sample.rows) cells.resize(std::min(cells.size(), width_));
    indices_ = choose_columns(sample, columns);
  }

  bool next(TextPair& pair) override {
    if (!lines_->next(line_)) return false;
    pair.line = lines_->lines_read();
    if (!is_quoted_ && pair.line > examined_line_ && line_.find('"') != std::string::npos) examine_quotes();
    Strings& cells = finish_row(pair.line);
    while (cells.size() > width_ && normalize_name(cells.back()).empty()) cells.pop_back();
    if (cells.size() > width_) {
      refuse(
          "{} has {} cells where the table has {}, so a separator may lie inside its text; mend the line, or take the "
          "cells as they fall with --columns {},{}",
          lines_->place(pair.line), cells.size(), width_, indices_[0] + 1, indices_[1] + 1);
    }
    pair.source = indices_[0] < cells.size() ? cells[indices_[0]] : "";
    pair.target = indices_[1] < cells.size() ? cells[indices_[1]] : "";
    return true;
  }

  double fraction_read() const override { return lines_->fraction_read(); }

  std::string describe() const override {
    const auto describe_column = [&](size_t index) {
      return fmt::format("{}{}", index + 1, index < names_.size() ? " " + excerpt(names_[index]) : "");
    };
    return fmt::format(
        "{}{}, columns {} and {}, {}", delimiter_ == "\t" ? "TSV" : "CSV delimited by " + excerpt(delimiter_),
        is_quoted_ == true ? " with quoted cells" : "", describe_column(indices_[0]), describe_column(indices_[1]),
        names_.empty() ? "no header" : fmt::format("header on line {}", header_line_));
  }

 private:
  Dialect get_dialect() const { return {delimiter_, is_quoted_ == true}; }

  void examine_quotes() {
    Lines lines = lines_->preview();
    examined_line_ = lines_->lines_read() + std::ssize(lines);
    lines.push_front(line_);
    is_quoted_ = detect_quoting(lines, delimiter_, /*is_start_of_file=*/false);
    parser_ = RowParser(get_dialect());
  }

  Strings& finish_row(int64_t first_line) {
    for (size_t bytes = 0;; bytes += line_.size() + 1) {
      const RowParser::Status status = parser_.add_line(line_);
      if (status == RowParser::Status::kComplete) return parser_.cells();
      if (status == RowParser::Status::kTextAfterQuote || bytes > kMaxLineBytes || !lines_->next(line_)) {
        refuse(
            "{} opens a quoted cell that does not end properly; a cell with a quote in it is itself quoted, and the "
            "quote doubled. If the quotes belong to the text, give --format tsv{}",
            lines_->place(first_line), delimiter_ == "\t" ? "" : " --delimiter " + quote_for_shell(delimiter_));
      }
    }
  }

  std::unique_ptr<LineReader> lines_;
  std::string delimiter_;
  std::optional<bool> is_quoted_;
  RowParser parser_;
  std::string line_;
  Strings names_;
  std::array<size_t, 2> indices_{0, 1};
  size_t width_ = SIZE_MAX;
  int64_t header_line_ = 0, examined_line_ = 0;
};

}  // namespace

std::unique_ptr<PairReader> read_table(std::unique_ptr<LineReader> lines, const std::string& delimiter,
                                       std::optional<bool> is_quoted, const InputSettings& settings) {
  return std::make_unique<TableReader>(std::move(lines), delimiter, is_quoted, settings);
}

}  // namespace convoy
