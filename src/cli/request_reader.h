#pragma once

#include <exception>
#include <optional>

#include "base/json.h"
#include "text/line_reader.h"

namespace convoy {

// A line of generate's input, and of --targets.
struct Request {
  std::string source, target;
  bool is_source_truncated = false, is_target_truncated = false;
};

// For sending to the other ranks.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Request, source, target, is_source_truncated, is_target_truncated)

class RequestReader {
 public:
  // An empty `input` is standard input. `targets` may be empty.
  RequestReader(const std::string& input, const std::string& targets, const std::string& encoding);

  // Up to `count`, but only those that have arrived, so that a pipe or a terminal is answered line by line. An error
  // is thrown only once the lines before it have been returned.
  std::vector<Request> read_chunk(size_t count);
  const LineReader& get_sources() const { return sources_; }

 private:
  bool read_request(Request& request);

  LineReader sources_;
  std::optional<LineReader> targets_;
  std::exception_ptr error_;
};

}  // namespace convoy
