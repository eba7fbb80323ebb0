#include "text/word_table.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace convoy {

int WordTable::add(std::string_view word) {
  const uint64_t key = key_of(word);
  Slot& slot = slots_[slot_of(word, key)];
  if (slot.number != kAbsent) return slot.number;
  slot = {key, size()};
  letters_ += word;
  ends_.push_back(letters_.size());
  if (2 * ends_.size() > slots_.size()) {
    for (const Slot& old : std::exchange(slots_, std::vector<Slot>(2 * slots_.size()))) {
      if (old.number != kAbsent) slots_[slot_of((*this)[old.number], old.key)] = old;
    }
  }
  return size() - 1;
}

void WordCounts::add(std::string_view word, int64_t count) {
  const size_t number = words_.add(word);
  if (number == counts_.size()) counts_.push_back(0);
  counts_[number] += count;
}

void WordCounts::add(const WordCounts& other) {
  for (int number = 0; number < other.words_.size(); ++number) add(other.words_[number], other.counts_[number]);
}

std::string WordCounts::commonest(size_t limit) const {
  std::vector<int> order(counts_.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](int number) { return std::pair(-counts_[number], words_[number]); });
  order.resize(std::min(limit, order.size()));
  std::string lines;
  for (const int number : order) lines.append(words_[number]).push_back('\n');
  return lines;
}

}  // namespace convoy
