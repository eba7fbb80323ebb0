// Files that hold one side of some pairs.
#pragma once

#include "base/options.h"
#include "text/line_reader.h"

namespace convoy {

// Whether a file starts as WMT's SGML does. That is not XML: its text has bare & and <.
bool is_sgml(std::string_view start);

// A plain file's lines, or the segments of WMT's SGML.
class SideReader {
 public:
  explicit SideReader(std::unique_ptr<LineReader> lines)
      : lines_(std::move(lines)), is_sgml_(is_sgml(lines_->peek_start())) {}

  bool next(std::string& text);
  int64_t get_count() const { return count_; }
  bool has_segments() const { return is_sgml_; }
  LineReader& get_lines() const { return *lines_; }

 private:
  bool read_segment(std::string& text);

  std::unique_ptr<LineReader> lines_;
  bool is_sgml_;
  std::string buffer_;
  size_t offset_ = 0;  // in buffer_, after the last segment
  int64_t count_ = 0;
};

// Which texts to take from a file that has several kinds, as WMT's XML does.
enum class TextRole : std::uint8_t { kSources, kReferences, kHypotheses };

// The texts of a file to score. Only references can have more than one list.
std::vector<Strings> read_scored_texts(const std::string& path, const std::string& encoding, TextRole role);

// For each of `lines`, which are those of the file `name`, its references in `paths`. Blank lines after the end of
// another file shift nothing, and are dropped.
std::vector<Strings> read_references(const Strings& paths, const std::string& encoding, const std::string& name,
                                     Strings& lines);

}  // namespace convoy
