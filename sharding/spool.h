#pragma once

#include <functional>

#include "base/files.h"
#include "text/pair_reader.h"

namespace convoy {

// Pairs of text in a scratch file: written once, and then read as often as needed.
class Spool {
 public:
  explicit Spool(const fs::path& folder) : file_(File::scratch(folder)) {}

  void add(const TextPair& pair);
  int64_t size() const { return size_; }
  int64_t text_bytes() const { return text_bytes_; }

  // Calls visit(pairs, index of the first) for one block after another, under a progress bar.
  void replay(const std::string& label, const std::function<void(std::vector<TextPair>&, int64_t)>& visit);
  // Calls visit(pair, index) for the first `count` pairs. It reuses one pair's strings.
  void scan(int64_t count, const std::function<void(const TextPair&, int64_t)>& visit);

 private:
  void read_pair(TextPair& pair);

  File file_;
  int64_t size_ = 0, text_bytes_ = 0;
};

}  // namespace convoy
