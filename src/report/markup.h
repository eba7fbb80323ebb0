#pragma once

#include <fmt/format.h>

#include <string>

#include "base/strings.h"

namespace convoy {

// A user's text, safe as an element's content or a quoted attribute.
inline std::string escaped(std::string text) {
  for (const auto& [plain, entity] : {std::pair{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}}) {
    text = replace_all(std::move(text), plain, entity);
  }
  return text;
}

// 12500 as "12.5k", and 0.00030000001 as "0.0003".
inline std::string compact(double value) {
  const double size = value < 0 ? -value : value;
  if (size >= 1e6) return fmt::format("{:.4g}M", value / 1e6);
  return size >= 1e3 ? fmt::format("{:.4g}k", value / 1e3) : fmt::format("{:.4g}", value);
}

}  // namespace convoy
