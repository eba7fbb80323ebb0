#pragma once

#include <array>

#include "base/json.h"
#include "search/hypotheses.h"

namespace convoy {

// Counts the lines that lost text to a limit, so that each kind is reported once.
class Truncations {
 public:
  enum Kind : std::uint8_t { kSource, kTarget, kOutput, kKindCount };

  void add(Kind kind, int64_t line_number);
  // Of the first `count` hypotheses, which the user sees.
  void add_hypotheses(const Hypotheses& hypotheses, size_t count, int64_t line_number);

  // For summing across ranks.
  Json to_json() const { return counts_; }
  void merge(const Json& other);

  // Logs a warning for each kind that occurred. `context` starts it, if it is not empty.
  void report(const std::string& context = "") const;

 private:
  void add_lines(size_t kind, int64_t line_count, int64_t first_line);

  std::array<std::pair<int64_t, int64_t>, kKindCount> counts_{};  // the number of lines, and the first
};

}  // namespace convoy
