#pragma once

#include "base/manifest.h"
#include "text/codec.h"
#include "text/pair_reader.h"

namespace convoy {

constexpr FolderFormat kCorpusFormat{.kind = "corpus", .version = 2};

// Pair i of the training set, in stored order, is row i / shards of shard i % shards.
constexpr const char* kLengthsFile = "lengths.h5";
// The sorted hashes of the training targets, for telling whether a model recites.
constexpr const char* kTargetsFile = "targets.h5";
constexpr const char* kRecipeFile = "recipe.toml";

std::string shard_file(int shard);
// `set` is "valid", "valid-2", ..., "test", "test-2", ....
std::string held_out_file(const std::string& set);

// A prepared corpus, for reading. docs/formats.md describes its files.
class Corpus {
 public:
  explicit Corpus(const fs::path& folder)
      : folder_(folder, kCorpusFormat), codec_(folder_.read_all_named(Codec::kFilePrefix)) {}

  const StoredFolder& folder() const { return folder_; }
  const Codec& codec() const { return codec_; }
  std::string recipe() const { return folder_.read(kRecipeFile); }
  std::string digest() const { return folder_.manifest().at("digest"); }
  int shards() const { return folder_.manifest().at("shards"); }
  int64_t pairs(const std::string& set = "train") const {
    return folder_.manifest().at("pairs").value(set, int64_t{0});
  }
  // Of the training set's sentences, with the end mark. `side` is "source" or "target".
  double mean_length(const char* side) const;
  int longest(const char* side) const { return folder_.manifest().at("longest").at(side).get<int>() + 1; }

  // The first of them decides.
  Strings validation_sets() const;
  // Cleaned, but not tokenised.
  std::vector<TextPair> held_out(const std::string& set) const;
  // The share of `outputs` that equal some training target.
  double recited_share(const Strings& outputs) const;

 private:
  StoredFolder folder_;
  Codec codec_;
};

}  // namespace convoy
