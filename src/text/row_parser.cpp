#include "text/row_parser.h"

#include <algorithm>

namespace convoy {
namespace {

std::string_view without_indent(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(' '), text.size()));
}

}  // namespace

bool RowParser::read_quoted(std::string_view& line) {
  for (size_t quote = line.find('"'); quote != std::string_view::npos; quote = line.find('"')) {
    cells_.back() += line.substr(0, quote);
    line.remove_prefix(quote + 1);
    if (!line.starts_with('"')) return true;
    cells_.back() += '"';
    line.remove_prefix(1);
  }
  cells_.back().append(line).push_back('\n');
  return false;
}

RowParser::Status RowParser::add_line(std::string_view line) {
  if (!inside_quotes_) {
    cells_.assign(1, "");
    quoted_indices_.clear();
    has_bare_quote_ = false;
  }
  while (true) {
    if (!inside_quotes_ && quoted_ && without_indent(line).starts_with('"')) {
      inside_quotes_ = true;
      quoted_indices_.push_back(cells_.size() - 1);
      line = without_indent(line).substr(1);
    }
    if (inside_quotes_) {
      if (!read_quoted(line)) return Status::kInsideQuotes;
      inside_quotes_ = false;
      line = without_indent(line);
      if (!line.empty() && !line.starts_with(delimiter_)) return Status::kTextAfterQuote;
    }
    const size_t end = line.find(delimiter_);
    cells_.back() += line.substr(0, end);
    has_bare_quote_ = has_bare_quote_ || line.substr(0, end).find('"') != std::string_view::npos;
    if (end == std::string_view::npos) return Status::kComplete;
    line.remove_prefix(end + delimiter_.size());
    cells_.emplace_back();
  }
}

}  // namespace convoy
