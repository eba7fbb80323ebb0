// Formats whose records have named fields: JSON and XML. `columns` is what parse_columns gives.
#pragma once

#include "text/line_reader.h"
#include "text/pair_reader.h"

namespace convoy {

struct Record {
  std::vector<std::pair<std::string, std::string>> fields;  // normalised keys, and their texts
  int64_t line = 0;
  std::string invalid_line;  // in place of fields, if it is not UTF-8
};

class RecordReader {
 public:
  RecordReader(std::unique_ptr<LineReader> lines, Strings columns)
      : lines_(std::move(lines)), columns_(std::move(columns)) {}
  RecordReader(const RecordReader&) = delete;
  RecordReader& operator=(const RecordReader&) = delete;
  virtual ~RecordReader() = default;

  virtual bool read_record(Record& record) = 0;
  virtual std::string get_format_name() const = 0;
  LineReader& get_lines() const { return *lines_; }
  const Strings& get_columns() const { return columns_; }

 private:
  std::unique_ptr<LineReader> lines_;
  Strings columns_;
};

// Chooses two fields by the first records.
std::unique_ptr<PairReader> read_record_pairs(std::unique_ptr<RecordReader> records);

// By a file's first bytes.
bool is_json(std::string_view start);
// JSON Lines, an array, or objects one after another. Nested keys are written "translation.en".
std::unique_ptr<RecordReader> read_json_records(std::unique_ptr<LineReader> lines, const Strings& columns);

// In lower case, after any declarations and comments. It is empty if `start` does not begin with a tag.
std::string find_root_element(std::string_view start);
bool has_xml_records(std::string_view start);
// TMX, whose keys are languages; XLIFF, with source and target; and WMT's XML, with source, target, target-2, ... and
// hypothesis, hypothesis-2, ...
std::unique_ptr<RecordReader> read_xml_records(std::unique_ptr<LineReader> lines, const InputSettings& settings,
                                               const Strings& columns);

}  // namespace convoy
