#include "sharding/shard_dealer.h"

#include <algorithm>
#include <numeric>

#include "base/arithmetic.h"
#include "base/hash.h"
#include "base/hdf5.h"
#include "base/progress_bar.h"
#include "base/random.h"
#include "sharding/shard.h"

namespace convoy {
namespace {

using Sizes = std::array<uint16_t, 3>;

std::vector<EncodedPair> read_pile(File pile) {
  std::vector<EncodedPair> pairs;
  pile.rewind();
  for (Sizes sizes; pile.read(&sizes, sizeof sizes) > 0;) {
    EncodedPair& pair = pairs.emplace_back(Tokens(sizes[0]), Tokens(sizes[1]), Tokens(sizes[2]));
    for (Tokens* tokens : {&pair.source, &pair.target, &pair.copies}) {
      pile.read(tokens->data(), tokens->size() * sizeof(Token));
    }
  }
  return pairs;
}

}  // namespace

ShardDealer::ShardDealer(FolderWriter& writer, int shards) : writer_(writer) {
  for (int shard = 0; shard < shards; ++shard) piles_.push_back(File::scratch(writer.scratch_folder()));
}

void ShardDealer::deal(const EncodedPair& pair, uint64_t target_hash) {
  File& pile = piles_[target_hashes_.size() % piles_.size()];
  const auto size_of = [](const Tokens& tokens) { return static_cast<uint16_t>(tokens.size()); };
  pile.write(bytes_of<uint16_t>(Sizes{size_of(pair.source), size_of(pair.target), size_of(pair.copies)}));
  for (const Tokens* tokens : {&pair.source, &pair.target, &pair.copies}) pile.write(bytes_of<Token>(*tokens));
  target_hashes_.push_back(target_hash);
}

Json ShardDealer::finish() {
  ProgressBar bar("Writing");
  const size_t shards = piles_.size();
  std::vector<uint16_t> sources(pairs()), targets(pairs());
  for (size_t shard = 0; shard < shards; ++shard) {
    std::vector<EncodedPair> rows = read_pile(std::move(piles_[shard]));
    Random{shard}.shuffle(rows);
    for (size_t row = 0; row < rows.size(); ++row) {
      sources[row * shards + shard] = rows[row].source.size();
      targets[row * shards + shard] = rows[row].target.size();
    }
    writer_.add_hdf5(shard_file(static_cast<int>(shard)), [&](Hdf5Writer& file) { write_shard(rows, file); });
    bar.show(ratio(shard, shards));
  }

  Json manifest = {{"pairs", {{"train", pairs()}}}, {"shards", shards}};
  writer_.add_hdf5(kLengthsFile, [&](Hdf5Writer& file) {
    for (const auto& [side, values] : {std::pair{"source", &sources}, {"target", &targets}}) {
      file.add<uint16_t>(side, *values);
      manifest["tokens"][side] = std::reduce(values->begin(), values->end(), int64_t{0});
      manifest["longest"][side] = std::ranges::max(*values);
    }
  });
  std::ranges::sort(target_hashes_);
  writer_.add_hdf5(kTargetsFile, [&](Hdf5Writer& file) { file.add<uint64_t>("hashes", target_hashes_); });
  return manifest;
}

}  // namespace convoy
