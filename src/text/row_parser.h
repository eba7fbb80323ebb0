#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace convoy {

struct Dialect {
  std::string delimiter;
  bool quoted;  // cells may be quoted as in RFC 4180, and then span lines; otherwise quotes are ordinary characters
};

// Splits lines into cells.
class RowParser {
 public:
  enum class Status : std::uint8_t { kComplete, kInsideQuotes, kTextAfterQuote };

  explicit RowParser(Dialect dialect) : delimiter_(std::move(dialect.delimiter)), quoted_(dialect.quoted) {}

  // Starts a row, or continues one that was left inside quotes.
  Status add_line(std::string_view line);

  std::vector<std::string>& cells() { return cells_; }
  const std::vector<size_t>& get_quoted_indices() const { return quoted_indices_; }
  // Whether the row has a quote outside quotes, which programs that write CSV never leave.
  bool has_bare_quote() const { return has_bare_quote_; }

 private:
  // Appends up to the closing quote, and removes that much from `line`. False if the line ends first.
  bool read_quoted(std::string_view& line);

  std::string delimiter_;
  bool quoted_, inside_quotes_ = false, has_bare_quote_ = false;
  std::vector<std::string> cells_;
  std::vector<size_t> quoted_indices_;
};

}  // namespace convoy
