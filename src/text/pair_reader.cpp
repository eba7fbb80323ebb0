#include "text/pair_reader.h"

#include <algorithm>

#include "base/errors.h"
#include "base/files.h"
#include "base/strings.h"
#include "text/cleaning.h"
#include "text/columns.h"
#include "text/dialect.h"
#include "text/record_reader.h"
#include "text/side_reader.h"
#include "text/table_reader.h"
#include "text/unicode.h"

namespace convoy {
namespace {

std::unique_ptr<LineReader> open_lines(const std::string& path, const InputSettings& settings) {
  return std::make_unique<LineReader>(
      open_file(path), settings.encoding, LongLines::kRefuse,
      settings.skip_invalid_lines ? InvalidLines::kKeep : InvalidLines::kRejectAndOfferSkipping);
}

std::string get_extension(const std::string& name) {
  fs::path path = lowercased(name);
  for (const char* compression : {".gz", ".bz2", ".xz", ".zst", ".zstd"}) {
    if (path.extension() == compression) path.replace_extension();
  }
  return path.extension();
}

// Empty for a file of lines.
std::string detect_record_format(LineReader& lines) {
  const std::string extension = get_extension(lines.name());
  const auto has_extension = [&](std::initializer_list<const char*> names) {
    return std::ranges::count(names, extension) > 0;
  };
  if (has_extension({".tsv", ".csv"}) || is_sgml(lines.peek_start())) return "";
  if (has_extension({".json", ".jsonl", ".ndjson"}) || is_json(lines.peek_start())) return "jsonl";
  return has_extension({".tmx", ".xlf", ".xliff", ".sdlxliff", ".xml"}) || has_xml_records(lines.peek_start()) ? "xml"
                                                                                                               : "";
}

class ParallelReader final : public PairReader {
 public:
  ParallelReader(const Strings& files, const InputSettings& settings)
      : source_(open_lines(files[0], settings)), target_(open_lines(files[1], settings)) {
    for (const SideReader* side : {&source_, &target_}) {
      if (settings.format == "text" || side->has_segments()) continue;
      LineReader& lines = side->get_lines();
      if (detect_record_format(lines).empty() && compute_tab_fraction(lines.preview()) < 0.9 &&
          !(get_extension(lines.name()) == ".csv" && find_csv_delimiter(lines.preview(), 0.9))) {
        continue;
      }
      refuse(
          "{} holds a table, not one side of the pairs; repeat --train, --valid or --test for each file of pairs, or "
          "give --format text",
          lines.name());
    }
  }

  bool next(TextPair& pair) override {
    const bool has_source = source_.next(pair.source), has_target = target_.next(pair.target);
    pair.line = source_.get_lines().lines_read();
    if (has_source == has_target) return has_source;

    // Blank lines after the end of one file shift nothing.
    std::string& line = has_source ? pair.source : pair.target;
    bool only_blanks = clean(line).empty();
    while ((has_source ? source_ : target_).next(line)) only_blanks = only_blanks && clean(line).empty();
    if (!only_blanks) {
      check_line_counts(source_.get_lines().name(), source_.get_count(), target_.get_lines().name(),
                        target_.get_count());
    }
    return false;
  }

  double fraction_read() const override { return source_.get_lines().fraction_read(); }

  std::string describe() const override {
    return source_.has_segments() || target_.has_segments() ? "parallel files of SGML" : "parallel files";
  }

 private:
  SideReader source_, target_;
};

std::unique_ptr<PairReader> open_table(std::unique_ptr<LineReader> lines, const InputSettings& settings) {
  if (is_sgml(lines->peek_start())) {
    refuse("{} has one side of the pairs; give the other side's file after it", lines->name());
  }
  const std::string extension = get_extension(lines->name());
  const Lines& preview = lines->preview();
  const bool is_csv = settings.format == "csv" || (settings.format == "auto" && extension == ".csv");
  std::optional<bool> is_quoted;
  if (is_csv || settings.format == "tsv") is_quoted = is_csv;

  std::string delimiter = settings.delimiter == "tab" || settings.delimiter == "\\t" ? "\t" : settings.delimiter;
  if (delimiter.empty() && is_csv) {
    delimiter = compute_tab_fraction(preview) > 0.9 ? "\t" : find_csv_delimiter(preview, 0).value_or(",");
  } else if (delimiter.empty()) {
    const bool is_blank = parse_rows(preview, {"\t", false}).empty();
    const bool is_tsv =
        settings.format == "tsv" || extension == ".tsv" || is_blank || compute_tab_fraction(preview) >= 0.5;
    delimiter = is_tsv ? "\t" : find_csv_delimiter(preview, 0.9).value_or("");
    if (!is_tsv) is_quoted = true;
  }
  if (delimiter.empty()) {
    refuse(
        "{} does not look like TSV, CSV, JSON or XML; its first row is {}; give the other side as a second file, or "
        "use --delimiter or --format",
        lines->name(), excerpt(join(parse_rows(preview, {"\t", false}).front().cells, " ")));
  }
  return read_table(std::move(lines), delimiter, is_quoted, settings);
}

}  // namespace

void InputSettings::declare(Options& options) {
  options
      .add("columns", columns,
           "The source's and the target's column, JSON key or TMX language, as A,B: names, or numbers from 1")
      .unsaved();
  options.add("format", format, "Of the input; in tsv quotes are ordinary characters, and text is for parallel files")
      .one_of({"auto", "tsv", "csv", "json", "jsonl", "xml", "text"})
      .unsaved();
  options.add("delimiter", delimiter, "What separates a table's columns: tab, or any text, such as '|' or '|||'")
      .unsaved();
  options.add("header", header, "Whether a table's first row names its columns; by default the row decides").unsaved();
  options.add("encoding", encoding, "Of the input, if it is not UTF-8: cp1252, utf-16, ...").unsaved();
  options.add("skip-invalid-lines", skip_invalid_lines, "Drop and count pairs that are not UTF-8, instead of stopping")
      .unsaved();
}

std::unique_ptr<PairReader> open_pairs(const Strings& files, const InputSettings& settings) {
  if (files.size() == 2) return std::make_unique<ParallelReader>(files, settings);
  if (settings.format == "text") refuse("--format text is for two parallel files, and {} is alone", files.front());
  const Strings columns = parse_columns(settings.columns);
  auto lines = open_lines(files.front(), settings);
  const std::string format = settings.format == "auto" ? detect_record_format(*lines) : settings.format;
  if (format == "json" || format == "jsonl") return read_record_pairs(read_json_records(std::move(lines), columns));
  if (format == "xml") return read_record_pairs(read_xml_records(std::move(lines), settings, columns));
  return open_table(std::move(lines), settings);
}

}  // namespace convoy
