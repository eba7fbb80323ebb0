#include "sharding/loader.h"

#include <fmt/ranges.h>

#include <numeric>
#include <set>

#include "base/random.h"
#include "sharding/prepare.h"
#include "support/scratch.h"

namespace convoy {
namespace {

// Each pair's first word is its own, so that it can be recognised as a token.
Corpus numbered_corpus(const Scratch& scratch, int pairs, int shards, int long_pair_interval = INT_MAX) {
  Random random{3};
  std::string text;
  for (int i = 0; i < pairs; ++i) {
    const auto filler = [&] {
      return fmt::format("{}", fmt::join(Strings((i + 1) % long_pair_interval == 0 ? 100 : random.below(9), "x"), " "));
    };
    text += fmt::format("p{} {}\ty {}\n", i, filler(), filler());
  }
  const std::string out = scratch / fmt::format("corpus-{}-{}", pairs, shards);
  prepare_corpus({.train = {{scratch.file("pairs.tsv", text)}},
                  .out = out,
                  .codec = {.tokenizer = "word"},
                  .hold_out = {0, 0},
                  .shards = shards},
                 "", {});
  return Corpus(out);
}

using Places = std::vector<std::pair<int, int64_t>>;

Places places_of(const std::vector<PlannedPair>& pairs) {
  Places places;
  for (const PlannedPair& pair : pairs) places.emplace_back(pair.shard, pair.row);
  return places;
}

BatchSettings random_batch(Random& random) {
  const int size = 1 + static_cast<int>(random.below(300));
  return random.below(2) == 0 ? BatchSettings{0, size}
                              : BatchSettings{5 * size, 0, 1 + static_cast<int>(random.below(40))};
}

TEST(Plan, SeesEachPairOnceAnEpochWhateverChangesOnResuming) {
  const Scratch scratch;
  for (const auto& [pairs, shards] : {std::pair{5, 12}, {2049, 2}, {3072, 3}, {7001, 3}}) {
    const Corpus corpus = numbered_corpus(scratch, pairs, shards);
    Random random{static_cast<uint64_t>(pairs)};
    DataPosition position;
    std::array<Places, 2> epochs;
    while (position.epoch < 2) {
      DataPlan plan(corpus, 1, random_batch(random), position);
      for (uint64_t updates = 1 + random.below(8); updates > 0 && position.epoch < 2; --updates) {
        std::ranges::copy(places_of(plan.next()), std::back_inserter(epochs.at(position.epoch)));
        position = plan.position();
      }
    }
    for (const Places& epoch : epochs) {
      EXPECT_EQ(epoch.size(), pairs);
      EXPECT_EQ(std::set(epoch.begin(), epoch.end()).size(), pairs);
    }
    EXPECT_TRUE(pairs < shards || epochs[0] != epochs[1]);
  }
}

TEST(Plan, SeeksToWhereAnUnbrokenOneIsAndFillsEachUpdate) {
  const Scratch scratch;
  const Corpus corpus = numbered_corpus(scratch, 5000, 2);
  const BatchSettings batch{.tokens = 700};
  DataPlan unbroken(corpus, 9, batch, {});
  for (int update = 0; update < 100; ++update) {
    DataPlan resumed(corpus, 9, batch, unbroken.position());
    const auto pairs = unbroken.next();
    EXPECT_EQ(places_of(resumed.next()), places_of(pairs));
    const int tokens = std::transform_reduce(pairs.begin(), pairs.end(), 0, std::plus(),
                                             [](const PlannedPair& pair) { return pair.target_length; });
    EXPECT_LE(tokens, 700);
    EXPECT_TRUE(tokens > 690 || unbroken.position().pair == 0);
  }
}

// Each source token of an update by its dropout key, from all ranks and passes.
std::map<int, Token> gather_update(std::deque<Loader>& loaders) {
  std::map<int, Token> tokens;
  std::set<std::vector<BatchShape>> shapes;
  for (Loader& loader : loaders) {
    std::vector<BatchShape> own;
    for (const PackedBatch& pass : loader.next().passes) {
      own.push_back(pass.shape);
      const auto at = [&](RowField field, int row) {
        return pass.words[kHeaderFields + field * pass.shape.source.rows + row];
      };
      for (int row = 0; row < at(kRowFields, pass.shape.slots); ++row) {
        EXPECT_TRUE(tokens.emplace(at(kKeys, row), at(kTokens, row)).second);
      }
    }
    shapes.insert(own);
  }
  EXPECT_EQ(shapes.size(), 1) << "ranks must replay the same graphs";
  return tokens;
}

TEST(Loader, GivesTheSameUpdatesToAnyNumberOfRanks) {
  const Scratch scratch;
  const Corpus corpus = numbered_corpus(scratch, 13000, 6);
  for (const BatchSettings batch : {BatchSettings{0, 3}, BatchSettings{2000, 0}}) {
    const auto loaders_for = [&](int ranks, int pass_rows) {
      std::deque<Loader> loaders;
      for (int rank = 0; rank < ranks; ++rank) {
        loaders.emplace_back(corpus, DataPlan(corpus, 1, batch, {}),
                             LoaderSettings{rank, ranks, pass_rows, ShapeBuckets::kTokensAndSentences, {20000, 20000}});
      }
      return loaders;
    };
    for (const int ranks : {5, 14}) {  // fewer than the shards, and more
      auto alone = loaders_for(1, 100000), divided = loaders_for(ranks, 100);
      for (int update = 0; update < 60; ++update) EXPECT_EQ(gather_update(alone), gather_update(divided));
    }
  }
}

TEST(Loader, FillsEveryMicroBatchButTheFirst) {
  const Scratch scratch;
  const Corpus corpus = numbered_corpus(scratch, 3000, 2);
  Loader loader(corpus, DataPlan(corpus, 1, {2000, 0}, {}), {.pass_rows = 256, .vocabularies = {20000, 20000}});
  for (int update = 0; update < 3; ++update) {
    const std::vector<PackedBatch> micro_batches = loader.next().passes;
    ASSERT_GE(micro_batches.size(), 8);
    for (const PackedBatch& batch : micro_batches) {
      const int rows = std::max(batch.shape.source.rows, batch.shape.target.rows);
      EXPECT_LE(rows, 256);
      EXPECT_TRUE(&batch == micro_batches.data() || rows >= 240) << rows;
    }
  }
}

TEST(Loader, KeepsTheRanksCommonShapeWithinThePaddedLimit) {
  const Scratch scratch;
  const Corpus corpus = numbered_corpus(scratch, 3000, 2, /*long_pair_interval=*/150);
  const LoaderSettings settings{.ranks = 2,
                                .shape_buckets = ShapeBuckets::kTokensAndSentences,
                                .vocabularies = {20000, 20000},
                                .max_padded_shape = BatchShape{16, {4096, 128}, {4096, 128}}};
  Loader loader(corpus, DataPlan(corpus, 1, {0, 120}, {}), settings);
  for (int update = 0; update < 25; ++update) {
    for (const PackedBatch& batch : loader.next().passes) {
      EXPECT_LE(batch.shape.slots * batch.shape.source.longest, 16 * 128);
    }
  }
}

TEST(Loader, ReadsOnlyItsOwnShards) {
  const Scratch scratch;
  const Corpus corpus = numbered_corpus(scratch, 100, 2);
  fs::resize_file(corpus.folder().path() / shard_file(1), 100);
  const auto first_update = [&](int rank) {
    return Loader(corpus, DataPlan(corpus, 1, {0, 10}, {}), {.rank = rank, .ranks = 2}).next();
  };
  EXPECT_EQ(first_update(0).sentences, 10);
  EXPECT_THAT([&] { first_update(1); }, is_refused_with("train-00001.h5 is damaged"));
}

TEST(Packing, ShapeBucketsHoldTheBatchWithLittlePaddingInFewShapes) {
  Random random{1};
  std::set<BatchShape> token_buckets;
  for (int trial = 0; trial < 300; ++trial) {
    BatchShape exact;  // long sources and short targets, as for titles
    while (exact.target.rows < 4000) exact.add(20 + random.below(400), 2 + random.below(20));
    for (const ShapeBuckets buckets : {ShapeBuckets::kTokens, ShapeBuckets::kTokensAndSentences}) {
      const BatchShape rounded = exact.capacity(buckets);
      BatchShape covered = rounded;
      covered.cover(exact);
      EXPECT_EQ(covered, rounded);
      EXPECT_LT(rounded.source.rows + rounded.target.rows, 1.07 * (exact.source.rows + exact.target.rows));
    }
    token_buckets.insert(exact.capacity(ShapeBuckets::kTokens));
  }
  EXPECT_LE(token_buckets.size(), 16);
}

TEST(Packing, ShiftsTheTargetAndMarksSpareRows) {
  const EncodedPair pair{{5, 9}, {9, 3}};
  const PackedBatch batch = pack(std::array{KeyedPair{&pair, 10, 20}}, {2, {4, 3}, {4, 3}}, {8, 8, true});
  const auto target = std::span(batch.words).last(PackedBatch::side_size(2, {4, 3}));
  // By hand: tokens, labels, positions, sentences, keys, order and offsets.
  EXPECT_THAT(
      std::vector(target.begin(), target.end()),
      testing::ElementsAre(0, 1, 3, -1, 9, 3, 0, -1, 0, 1, 2, 0, 0, 0, 0, -1, 20, 21, 22, 0, 3, 0, 1, 2, 0, 3, 3));
}

}  // namespace
}  // namespace convoy
