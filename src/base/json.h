#pragma once

#include <nlohmann/json.hpp>

namespace convoy {

// Keeps keys in the order in which they were written, for people who read the files.
using Json = nlohmann::ordered_json;

// JSON text, on one line unless indented. Bytes that are not UTF-8, as a path may hold, are replaced.
inline std::string to_text(const Json& json, int indent = -1) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

}  // namespace convoy
