#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "base/options.h"

namespace convoy {

struct InputSettings {
  std::string columns, format = "auto", encoding, delimiter;
  bool header = false, is_header_given = false;
  // Lines that are not UTF-8 are then read as they are, for the caller to drop.
  bool skip_invalid_lines = false;

  void declare(Options& options);
  std::optional<bool> get_header() const { return is_header_given ? std::optional(header) : std::nullopt; }
};

struct TextPair {
  std::string source, target;
  int64_t line = 0;  // where it starts in its file
};

// Pairs as the user's files have them: not cleaned, and perhaps with an empty side.
class PairReader {
 public:
  virtual ~PairReader() = default;
  virtual bool next(TextPair& pair) = 0;
  virtual double fraction_read() const = 0;
  // The format, the columns and the header, for the user.
  virtual std::string describe() const = 0;
};

// Two parallel files, or one of TSV, CSV, JSON or XML.
std::unique_ptr<PairReader> open_pairs(const Strings& files, const InputSettings& settings);

}  // namespace convoy
