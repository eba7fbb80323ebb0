// Which row is a header, and which columns are the source and the target. docs/data.md states the rules.
#pragma once

#include <array>
#include <optional>

#include "base/options.h"

namespace convoy {

// The first rows of a table, or the first records of JSON or XML.
struct TableSample {
  std::string file;
  Strings names;  // empty without a header
  std::vector<Strings> rows;
};

// --columns as two names or numbers; none if it is empty.
Strings parse_columns(const std::string& columns);
// "3" as the index 2; nothing for a name.
std::optional<size_t> parse_column_index(const std::string& column);
// The form in which names are compared.
std::string normalize_name(std::string_view name);
std::string format_row(const Strings& cells);

// Whether `row` names the columns of `body`. It throws if that is ambiguous.
bool is_header(const Strings& row, const TableSample& body);
// Whether two of `names` are a well-known source and target.
bool has_well_known_names(const Strings& names);

// The source's and the target's index. It throws if they are missing or ambiguous.
std::array<size_t, 2> choose_columns(const TableSample& sample, const Strings& requested);

}  // namespace convoy
