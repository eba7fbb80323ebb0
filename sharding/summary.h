// What `prepare` tells its user about a corpus.
#pragma once

#include <array>
#include <map>

#include "base/json.h"
#include "text/codec.h"
#include "text/pair_reader.h"

namespace convoy {

// The pairs read for one set, and those dropped.
class Tally {
 public:
  // Counts a cleaned pair as read. False if it lacks a side or was not UTF-8, and so is dropped.
  bool admit(const TextPair& pair, bool is_valid, const std::string& file);
  void drop(const char* reason, const TextPair& pair, const std::string& file);

  int64_t read() const { return read_; }
  // Blank rows apart: they are layout, not lost data.
  double dropped_share() const;
  Strings describe_drops() const;

 private:
  struct Drops {
    int64_t count = 0;
    std::string example;
  };

  int64_t read_ = 0;
  std::map<std::string, Drops> drops_;
};

class Summary {
 public:
  std::map<std::string, Tally> tallies;
  std::map<std::string, int64_t> shared_sources;  // by held-out set: its pairs whose source is also trained on

  void add_input(const std::string& name, const std::string& format, const TextPair& first_pair);
  void observe(const std::string& set, const EncodedPair& pair, const Codec& codec);
  std::string text(const Codec& codec, const Json& manifest) const;

 private:
  struct SideCounts {
    int64_t tokens = 0, known = 0;
    std::array<int64_t, 12> lengths{};  // lengths[i] counts sentences of over 2^i tokens, up to 2^(i + 1)
  };

  std::map<std::string, std::array<SideCounts, 2>> counts_;
  std::array<std::vector<uint8_t>, 2> is_covered_;  // by side and token
  std::string inputs_;
};

}  // namespace convoy
