#include "sharding/shard.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "base/hdf5.h"

namespace convoy {
namespace {

struct Stream {
  const char *tokens, *offsets;
  Tokens EncodedPair::* member;
};

constexpr std::array<Stream, 3> kStreams = {{{"source/tokens", "source/offsets", &EncodedPair::source},
                                             {"target/tokens", "target/offsets", &EncodedPair::target},
                                             {"copies/tokens", "copies/offsets", &EncodedPair::copies}}};

}  // namespace

void write_shard(const std::vector<EncodedPair>& pairs, Hdf5Writer& file) {
  for (const Stream& stream : kStreams) {
    Tokens tokens;
    std::vector<uint64_t> offsets{0};
    for (const EncodedPair& pair : pairs) {
      tokens.insert(tokens.end(), (pair.*stream.member).begin(), (pair.*stream.member).end());
      offsets.push_back(tokens.size());
    }
    if (tokens.empty() && stream.member == &EncodedPair::copies) continue;
    file.add<uint64_t>(stream.offsets, offsets);
    if (std::ranges::all_of(tokens, [](Token token) { return token <= UINT16_MAX; })) {
      file.add<uint16_t>(stream.tokens, std::vector<uint16_t>(tokens.begin(), tokens.end()));
    } else {
      file.add<Token>(stream.tokens, tokens);
    }
  }
}

ShardReader::ShardReader(const Corpus& corpus, int shard)
    : file_(corpus.folder(), shard_file(shard)), rows_(divide_up(corpus.pairs() - shard, corpus.shards())) {}

std::vector<EncodedPair> ShardReader::read(int64_t first, int64_t count) {
  std::vector<EncodedPair> pairs(std::clamp<int64_t>(rows_ - first, 0, count));
  file_.read([&](const Hdf5Reader& file) {
    for (const Stream& stream : kStreams) {
      if (pairs.empty() || !file.has(stream.tokens)) continue;
      const auto offsets = file.read<uint64_t>(stream.offsets, first, pairs.size() + 1);
      if (!std::ranges::is_sorted(offsets) || offsets.back() - offsets.front() > pairs.size() * kMaxTokens) {
        file_.throw_changed();
      }
      const auto tokens = file.read<Token>(stream.tokens, offsets.front(), offsets.back() - offsets.front());
      const auto start_of = [&](size_t row) { return tokens.data() + (offsets[row] - offsets.front()); };
      for (size_t row = 0; row < pairs.size(); ++row) {
        (pairs[row].*stream.member).assign(start_of(row), start_of(row + 1));
      }
    }
  });
  return pairs;
}

}  // namespace convoy
