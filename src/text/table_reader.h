#pragma once

#include "text/line_reader.h"
#include "text/pair_reader.h"

namespace convoy {

// Pairs from TSV or CSV. Without `is_quoted`, the first quotes in the file decide.
std::unique_ptr<PairReader> read_table(std::unique_ptr<LineReader> lines, const std::string& delimiter,
                                       std::optional<bool> is_quoted, const InputSettings& settings);

}  // namespace convoy
