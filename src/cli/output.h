// Results, on standard output.
#pragma once

#include <fmt/format.h>

#include "base/json.h"

namespace convoy {

// Returns when `text` is written, also by mpirun on this host, and throws if it cannot be.
void write_output(std::string_view text);

template <class... Args>
void print_output(fmt::format_string<Args...> text, Args&&... args) {
  write_output(fmt::format(text, std::forward<Args>(args)...));
}

// As JSON, or as a table with a line for each score. `intervals` and `signatures` are shown beside the scores that have
// them.
void print_scores(const Json& scores, bool as_json);

}  // namespace convoy
