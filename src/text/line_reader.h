#pragma once

#include <cstdint>
#include <deque>
#include <string>

#include "text/byte_source.h"

namespace convoy {

constexpr size_t kMaxLineBytes = size_t{4} << 20;

enum class LongLines : std::uint8_t { kRefuse, kCut };
// The last two are for prepare, without and with --skip-invalid-lines.
enum class InvalidLines : std::uint8_t { kReject, kRejectAndOfferSkipping, kKeep };

// Lines of UTF-8. They end at LF alone, so no other character can shift one. A CR before the LF and a byte order mark
// are dropped.
class LineReader {
 public:
  // An empty `encoding` is UTF-8.
  explicit LineReader(std::unique_ptr<ByteSource> source, const std::string& encoding = "",
                      LongLines long_lines = LongLines::kRefuse, InvalidLines invalid_lines = InvalidLines::kReject);

  bool next(std::string& line);
  // The lines that next() will give, as far as a modest look ahead reaches.
  const std::deque<std::string>& preview();
  // For formats that are not made of lines, in place of next() and preview(). The first skips a byte order mark and
  // white space, and consumes nothing; the second consumes up to `size` bytes, and returns none only at the end.
  std::string_view peek_start();
  std::string_view read_bytes(size_t size);
  // Whether next() would return without waiting for a writer.
  bool ready() const;

  // Whether the last line exceeded kMaxLineBytes. It does not apply after preview().
  bool was_truncated() const { return was_truncated_; }
  int64_t lines_read() const { return lines_taken_ - std::ssize(ahead_); }
  std::string name() const { return source_->name(); }
  // "train.tsv, line 1,207".
  std::string place(int64_t line) const;
  double fraction_read() const { return source_->fraction_read(); }

 private:
  bool fill_block();
  bool take(std::string& line);
  [[noreturn]] void reject_invalid_line(const std::string& line);

  std::unique_ptr<ByteSource> source_;
  LongLines long_lines_;
  InvalidLines invalid_lines_;
  std::string block_ = std::string(1 << 18, '\0');
  std::string_view unread_;
  bool ended_ = false, was_truncated_ = false;
  int64_t lines_taken_ = 0, non_ascii_line_count_ = 0;
  std::deque<std::string> ahead_;
};

// Files that pair line by line have the same length.
void check_line_counts(const std::string& name, int64_t lines, const std::string& other_name, int64_t other_lines);

}  // namespace convoy
