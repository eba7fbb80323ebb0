#pragma once

#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

namespace convoy {

// Numbers distinct words in the order in which they are added. Finding words is most of the work of preparing a corpus,
// and a flat table does that in one cache miss where std::unordered_map takes three.
class WordTable {
 public:
  static constexpr int kAbsent = -1;

  int find(std::string_view word) const { return slots_[slot_of(word, key_of(word))].number; }
  // The word's number, new or old.
  int add(std::string_view word);

  int size() const { return static_cast<int>(ends_.size()) - 1; }
  std::string_view operator[](int number) const {
    return {letters_.data() + ends_[number], ends_[number + 1] - ends_[number]};
  }

 private:
  struct Slot {
    uint64_t key = 0;
    int number = kAbsent;
  };

  // A word of under eight bytes is its own key, so that finding it compares no strings.
  static uint64_t key_of(std::string_view word) {
    if (word.size() >= 8) return std::hash<std::string_view>{}(word) | uint64_t{1} << 63;
    uint64_t key = word.size();
    for (const unsigned char byte : word) key = key << 8 | byte;
    return key;
  }

  size_t slot_of(std::string_view word, uint64_t key) const {
    for (size_t at = (key ^ key >> 29) * 0x9E3779B97F4A7C15 >> 32;; ++at) {
      at &= slots_.size() - 1;
      const Slot& slot = slots_[at];
      if (slot.number == kAbsent || (slot.key == key && (word.size() < 8 || (*this)[slot.number] == word))) return at;
    }
  }

  std::vector<Slot> slots_{16};
  std::string letters_;
  std::vector<size_t> ends_{0};
};

class WordCounts {
 public:
  void add(std::string_view word, int64_t count = 1);
  void add(const WordCounts& other);
  // The commonest words, one on each line; ties go by the alphabet.
  std::string commonest(size_t limit) const;

 private:
  WordTable words_;
  std::vector<int64_t> counts_;
};

}  // namespace convoy
