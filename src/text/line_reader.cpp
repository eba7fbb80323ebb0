#include "text/line_reader.h"

#include <algorithm>

#include "base/errors.h"
#include "base/strings.h"
#include "text/unicode.h"

namespace convoy {

LineReader::LineReader(std::unique_ptr<ByteSource> source, const std::string& encoding, LongLines long_lines,
                       InvalidLines invalid_lines)
    : source_(encoding.empty() ? std::move(source) : converted(std::move(source), encoding)),
      long_lines_(long_lines),
      invalid_lines_(invalid_lines) {}

bool LineReader::next(std::string& line) {
  if (ahead_.empty()) return take(line);
  line = std::move(ahead_.front());
  ahead_.pop_front();
  return true;
}

const std::deque<std::string>& LineReader::preview() {
  size_t bytes = 0;
  for (std::string line; ahead_.size() < 200 && bytes < kMaxLineBytes && take(line); bytes += line.size()) {
    ahead_.push_back(line);
  }
  return ahead_;
}

bool LineReader::ready() const {
  return ended_ || !ahead_.empty() || unread_.find('\n') != std::string_view::npos || source_->ready();
}

std::string LineReader::place(int64_t line) const { return fmt::format("{}, line {}", name(), with_commas(line)); }

bool LineReader::fill_block() {
  if (unread_.empty() && !ended_) unread_ = {block_.data(), source_->read(block_.data(), block_.size())};
  ended_ = unread_.empty();
  return !ended_;
}

std::string_view LineReader::peek_start() {
  fill_block();
  const std::string_view start = unread_.substr(unread_.starts_with("\xEF\xBB\xBF") ? 3 : 0);
  return start.substr(std::min(start.find_first_not_of(" \t\r\n"), start.size()));
}

std::string_view LineReader::read_bytes(size_t size) {
  fill_block();
  const std::string_view bytes = unread_.substr(0, size);
  unread_.remove_prefix(bytes.size());
  return bytes;
}

bool LineReader::take(std::string& line) {
  line.clear();
  for (bool complete = false; !complete;) {
    if (!fill_block()) break;
    const size_t end = std::min(unread_.find('\n'), unread_.size());
    if (line.size() <= kMaxLineBytes) line += unread_.substr(0, end);
    if (line.size() > kMaxLineBytes && long_lines_ == LongLines::kRefuse) {
      refuse("{} is longer than {} MB; put each text on a line of its own", place(lines_taken_ + 1),
             kMaxLineBytes >> 20);
    }
    complete = end < unread_.size();
    unread_.remove_prefix(complete ? end + 1 : end);
  }
  if (lines_taken_ == 0 && line.starts_with("\xEF\xBB\xBF")) line.erase(0, 3);
  if (ended_ && line.empty()) return false;

  ++lines_taken_;
  was_truncated_ = line.size() > kMaxLineBytes;
  line.resize(cut_at_character(line, kMaxLineBytes).size());
  if (line.ends_with('\r')) line.pop_back();
  if (invalid_lines_ != InvalidLines::kKeep && !is_ascii(line)) {
    if (!is_utf8(line)) reject_invalid_line(line);
    ++non_ascii_line_count_;
  }
  if (ended_ && lines_taken_ == 1 && line.find('\r') != std::string::npos) {
    refuse("{} ends its lines with CR alone; convert it with tr '\\r' '\\n'", name());
  }
  return true;
}

// Advising another encoding for a UTF-8 file would corrupt its other lines, so those are consulted first.
void LineReader::reject_invalid_line(const std::string& line) {
  constexpr size_t kMaxLookaheadBytes = size_t{64} << 20;
  std::string rest = line + '\n' + std::string(unread_);
  for (size_t size = 1; size > 0 && rest.size() < kMaxLookaheadBytes && source_->ready();) {
    size = source_->read(block_.data(), block_.size());
    rest.append(block_, 0, size);
  }
  const bool offers_skipping = invalid_lines_ == InvalidLines::kRejectAndOfferSkipping;
  if (non_ascii_line_count_ + count_utf8_evidence(rest) < 0) {
    refuse("{} is not UTF-8; name its encoding with --encoding, such as cp1252 or utf-16{}", place(lines_taken_),
           offers_skipping ? ", or if only a few lines are corrupt, give --skip-invalid-lines" : "");
  }
  refuse("{} has a byte that is not UTF-8, unlike the rest of the text; {}", place(lines_taken_),
         offers_skipping ? "leave such pairs out with --skip-invalid-lines"
                         : "delete such bytes with iconv -c -f UTF-8 -t UTF-8");
}

void check_line_counts(const std::string& name, int64_t lines, const std::string& other_name, int64_t other_lines) {
  if (lines == other_lines) return;
  refuse("{} has {} lines but {} has {}; they must pair line by line", name, with_commas(lines), other_name,
         with_commas(other_lines));
}

}  // namespace convoy
