#include <algorithm>
#include <istream>

#include "base/errors.h"
#include "base/json.h"
#include "text/columns.h"
#include "text/record_reader.h"
#include "text/sentences.h"
#include "text/unicode.h"

namespace convoy {
namespace {

constexpr int kMaxDepth = 64;
constexpr std::string_view kSpaces = " \t\r\n";

// The first characters that are not white space.
std::string get_first_marks(std::string_view text, size_t count) {
  std::string marks;
  for (size_t i = 0; i < text.size() && marks.size() < count; ++i) {
    if (kSpaces.find(text[i]) == std::string_view::npos) marks += text[i];
  }
  return marks;
}

// Collects a record's fields as they are parsed, without building its tree. An array's keys are numbers from 1.
class FieldCollector final : public nlohmann::json_sax<Json> {
 public:
  FieldCollector(Record& record, const RecordReader& reader) : record_(record), reader_(reader) {
    record.fields.clear();
  }

  bool null() override { return add(""); }
  bool boolean(bool value) override { return add(value ? "true" : "false"); }
  bool number_integer(int64_t value) override { return add(std::to_string(value)); }
  bool number_unsigned(uint64_t value) override { return add(std::to_string(value)); }
  bool number_float(double /*value*/, const std::string& text) override { return add(text); }
  bool string(std::string& value) override { return add(std::move(value)); }
  bool binary(binary_t& /*value*/) override { return false; }
  bool start_object(size_t /*size*/) override { return descend(/*is_array=*/false); }
  bool start_array(size_t /*size*/) override { return descend(/*is_array=*/true); }
  bool end_object() override { return end_array(); }

  bool end_array() override {
    path_.pop_back();
    return true;
  }

  bool key(std::string& name) override {
    path_.back().item_key = normalize_name(name);
    return true;
  }

  bool parse_error(size_t position, const std::string& /*token*/, const Json::exception& /*error*/) override {
    reject(fmt::format("is not valid JSON, at character {} of the record", position));
  }

 private:
  struct Level {
    std::string key, item_key;
    bool is_array = false;
    int item_count = 0;
  };

  [[noreturn]] void reject(const std::string& problem) const {
    refuse("{} {}", reader_.get_lines().place(record_.line), problem);
  }

  std::string make_key() {
    if (path_.empty()) return "";
    Level& level = path_.back();
    key_byte_count_ += level.key.size() + 8;
    if (key_byte_count_ > 2 * kMaxLineBytes) {
      reject("has too many values for one pair; give each pair a record of its own");
    }
    return (level.key.empty() ? "" : level.key + ".") +
           (level.is_array ? std::to_string(++level.item_count) : level.item_key);
  }

  bool descend(bool is_array) {
    if (path_.size() == kMaxDepth) reject(fmt::format("is nested more than {} deep", kMaxDepth));
    path_.push_back({.key = make_key(), .is_array = is_array});
    return true;
  }

  // A list inside a record is one text, unless --columns names one of its items.
  bool add(std::string text) {
    std::string key = make_key();
    if (path_.size() > 1 && path_.back().is_array && std::ranges::count(reader_.get_columns(), key) == 0) {
      key = path_.back().key;
      if (!record_.fields.empty() && record_.fields.back().first == key) {
        append_sentence(record_.fields.back().second, text);
        return true;
      }
    }
    record_.fields.emplace_back(std::move(key), std::move(text));
    return true;
  }

  Record& record_;
  const RecordReader& reader_;
  std::vector<Level> path_;
  size_t key_byte_count_ = 0;
};

class JsonLinesReader final : public RecordReader {
 public:
  using RecordReader::RecordReader;

  bool read_record(Record& record) override {
    if (!get_lines().next(line_)) return false;
    record.line = get_lines().lines_read();
    record.invalid_line = is_utf8(line_) ? "" : line_;
    FieldCollector collector(record, *this);
    if (record.invalid_line.empty() && !get_first_marks(line_, 1).empty()) Json::sax_parse(line_, &collector);
    return true;
  }

  std::string get_format_name() const override { return "JSON Lines"; }

 private:
  std::string line_;
};

// Parses one record at a time, so that an array of any size takes little memory.
class JsonStreamReader final : public RecordReader, private std::streambuf {
 public:
  using RecordReader::RecordReader;

  bool read_record(Record& record) override {
    record_byte_count_ = 0;
    for (int mark = sgetc(); mark != '{' && !(mark == '[' && is_inside_array_); mark = snextc()) {
      record_byte_count_ = 0;
      if (mark == EOF && !is_inside_array_) return false;
      if (mark == '[' || mark == ']') {
        is_inside_array_ = mark == '[';
      } else if (mark == EOF ||
                 std::string_view(", \t\r\n\xEF\xBB\xBF").find(static_cast<char>(mark)) == std::string_view::npos) {
        refuse("{} is not valid JSON: {}", get_lines().place(count_lines()),
               mark == EOF ? "the array is truncated" : "a record must be an object or an array");
      }
    }
    record.line = record_line_ = count_lines();
    FieldCollector collector(record, *this);
    std::istream stream(this);
    return Json::sax_parse(stream, &collector, Json::input_format_t::json, /*strict=*/false);
  }

  std::string get_format_name() const override { return "JSON"; }

 private:
  int64_t count_lines() {
    line_ += std::count(eback(), gptr(), '\n');
    setg(gptr(), gptr(), egptr());
    return line_;
  }

  int_type underflow() override {
    count_lines();
    block_ = get_lines().read_bytes(1 << 16);
    record_byte_count_ += block_.size();
    if (record_byte_count_ > kMaxLineBytes) {
      refuse("{} starts a record of over {} MB; give an array of pairs, or JSON Lines", get_lines().place(record_line_),
             kMaxLineBytes >> 20);
    }
    setg(block_.data(), block_.data(), block_.data() + block_.size());
    return block_.empty() ? EOF : traits_type::to_int_type(block_.front());
  }

  std::string block_;
  bool is_inside_array_ = false;
  int64_t line_ = 1, record_line_ = 1;
  size_t record_byte_count_ = 0;
};

}  // namespace

bool is_json(std::string_view start) {
  const std::string marks = get_first_marks(start, 3);
  return marks.starts_with("{\"") || marks == "[{\"" || marks == "[[\"";
}

std::unique_ptr<RecordReader> read_json_records(std::unique_ptr<LineReader> lines, const Strings& columns) {
  const std::string_view start = lines->peek_start();
  const std::string marks = get_first_marks(start, 2);
  const bool is_indented = get_first_marks(start.substr(0, start.find('\n')), 2) == "{";
  const bool is_named_json_lines = lines->name().find(".jsonl") != std::string::npos;  // whose record may be two lists
  if (marks == "[{" || (marks == "[[" && !is_named_json_lines) || is_indented) {
    return std::make_unique<JsonStreamReader>(std::move(lines), columns);
  }
  return std::make_unique<JsonLinesReader>(std::move(lines), columns);
}

}  // namespace convoy
