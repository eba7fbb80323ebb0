#include "text/record_reader.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/strings.h"
#include "text/columns.h"

namespace convoy {
namespace {

std::string find_text(const Record& record, const std::string& key) {
  const auto found =
      std::ranges::find(record.fields, key, [](const auto& field) -> const std::string& { return field.first; });
  return found == record.fields.end() ? record.invalid_line : found->second;
}

class RecordPairReader final : public PairReader {
 public:
  explicit RecordPairReader(std::unique_ptr<RecordReader> records) : records_(std::move(records)) {
    constexpr size_t kMaxRecordCount = 200, kMaxKeyCount = 1000;
    TableSample sample{.file = records_->get_lines().name()};
    size_t byte_count = 0;
    for (Record record;
         pending_.size() < kMaxRecordCount && byte_count < kMaxLineBytes && records_->read_record(record);) {
      for (const auto& [key, text] : record.fields) {
        if (sample.names.size() < kMaxKeyCount && std::ranges::count(sample.names, key) == 0) {
          sample.names.push_back(key);
        }
        byte_count += key.size() + text.size();
      }
      pending_.push_back(record);
    }
    if (sample.names.empty()) return;
    for (const Record& record : pending_) {
      if (record.fields.empty()) continue;
      Strings& row = sample.rows.emplace_back();
      for (const std::string& key : sample.names) row.push_back(find_text(record, key));
    }
    const auto [source, target] = choose_columns(sample, records_->get_columns());
    keys_ = {sample.names[source], sample.names[target]};
  }

  bool next(TextPair& pair) override {
    Record record;
    if (!pending_.empty()) {
      record = std::move(pending_.front());
      pending_.pop_front();
    } else if (!records_->read_record(record)) {
      return false;
    }
    pair = {find_text(record, keys_[0]), find_text(record, keys_[1]), record.line};
    return true;
  }

  double fraction_read() const override { return records_->get_lines().fraction_read(); }

  std::string describe() const override {
    return fmt::format("{}, fields {} and {}", records_->get_format_name(), excerpt(keys_[0]), excerpt(keys_[1]));
  }

 private:
  std::unique_ptr<RecordReader> records_;
  std::deque<Record> pending_;
  std::array<std::string, 2> keys_;
};

}  // namespace

std::unique_ptr<PairReader> read_record_pairs(std::unique_ptr<RecordReader> records) {
  return std::make_unique<RecordPairReader>(std::move(records));
}

}  // namespace convoy
