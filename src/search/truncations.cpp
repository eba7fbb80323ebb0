#include "search/truncations.h"

#include <algorithm>

#include "base/log.h"
#include "base/strings.h"

namespace convoy {

void Truncations::add_lines(size_t kind, int64_t line_count, int64_t first_line) {
  auto& [count, first] = counts_.at(kind);
  if (line_count > 0) first = count == 0 ? first_line : std::min(first, first_line);
  count += line_count;
}

void Truncations::add(Kind kind, int64_t line_number) { add_lines(kind, 1, line_number); }

void Truncations::add_hypotheses(const Hypotheses& hypotheses, size_t count, int64_t line_number) {
  const auto shown = std::span(hypotheses).first(std::min(count, hypotheses.size()));
  if (std::ranges::any_of(shown, &Hypothesis::is_source_truncated)) add(kSource, line_number);
  if (std::ranges::any_of(shown, &Hypothesis::reached_max_length)) add(kOutput, line_number);
}

void Truncations::merge(const Json& other) {
  for (size_t kind = 0; kind < kKindCount; ++kind) add_lines(kind, other.at(kind).at(0), other.at(kind).at(1));
}

void Truncations::report(const std::string& context) const {
  constexpr std::array kNouns = {"source", "target", "output"};
  for (size_t kind = 0; kind < kKindCount; ++kind) {
    const auto [count, first] = counts_.at(kind);
    if (count == 0) continue;
    log::warn("{}{} {}{} truncated at the length limit, {} line {}; {}", context, with_commas(count), kNouns.at(kind),
              count == 1 ? " was" : "s were", count == 1 ? "on" : "first on", with_commas(first),
              kind == kOutput ? "--max-length sets the limit"
                              : fmt::format("a model takes {} tokens", with_commas(kMaxTokens - 1)));
  }
}

}  // namespace convoy
