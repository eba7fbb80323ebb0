#pragma once

#include "base/manifest.h"
#include "text/codec.h"

namespace convoy {

// Deals pairs to the shards in turn, then shuffles each shard. Only one shard is ever in memory, and each gets an even
// sample of the input, however that was ordered.
class ShardDealer {
 public:
  ShardDealer(FolderWriter& writer, int shards);

  void deal(const EncodedPair& pair, uint64_t target_hash);
  int64_t pairs() const { return std::ssize(target_hashes_); }

  // Writes the shards and their indices. Returns the manifest's fields that describe them.
  Json finish();

 private:
  FolderWriter& writer_;
  std::vector<File> piles_;
  std::vector<uint64_t> target_hashes_;
};

}  // namespace convoy
