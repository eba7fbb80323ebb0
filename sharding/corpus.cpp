#include "sharding/corpus.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "base/errors.h"
#include "base/hash.h"
#include "base/hdf5.h"
#include "base/strings.h"

namespace convoy {

std::string shard_file(int shard) { return fmt::format("train-{:05}.h5", shard); }

std::string held_out_file(const std::string& set) { return set + ".tsv"; }

double Corpus::mean_length(const char* side) const {
  return 1 + ratio(folder_.manifest().at("tokens").at(side).get<int64_t>(), pairs());
}

Strings Corpus::validation_sets() const {
  Strings sets;
  for (const auto& entry : folder_.manifest().at("pairs").items()) {
    if (entry.key().starts_with("valid") && entry.value() > 0) sets.push_back(entry.key());
  }
  return sets;
}

std::vector<TextPair> Corpus::held_out(const std::string& set) const {
  if (pairs(set) == 0 || set == "train") refuse("{} has no held-out set called {}", folder_.path().string(), set);
  const std::string text = folder_.read(held_out_file(set));
  std::vector<TextPair> found;
  for (const std::string_view line : split(text, '\n')) {
    const auto cells = split(line, '\t');
    if (cells.size() == 2) found.push_back({std::string(cells[0]), std::string(cells[1]), std::ssize(found) + 1});
  }
  return found;
}

double Corpus::recited_share(const Strings& outputs) const {
  const auto targets = Hdf5Reader(folder_.verified(kTargetsFile)).read<uint64_t>("hashes");
  const auto recited = [&](const std::string& output) { return std::ranges::binary_search(targets, hash_of(output)); };
  return ratio(std::ranges::count_if(outputs, recited), outputs.size());
}

}  // namespace convoy
