#include "checkpoints/store.h"

#include <cmath>

#include "checkpoints/average.h"
#include "checkpoints/lease.h"
#include "checkpoints/lookup.h"
#include "checkpoints/ranking.h"
#include "support/scratch.h"

namespace convoy {
namespace {

using testing::ElementsAre;

void save(const CheckpointStore& store, int64_t update, float value, const std::vector<int64_t>& needs = {}) {
  const Json fields = {{"update", update},
                       {"needs", needs},
                       {"best", needs.empty() ? Json() : Json(needs[0])},
                       {"model", 1},
                       {"search", 1}};
  FolderWriter writer(store.path_of(update), kCheckpointFormat);
  write_checkpoint(writer, {fields, {}, {{"w", [&] { return Array{{2}, {value, 2 * value}}; }}}, {}});
}

TEST(Store, KeepsTheNewestAndWhatTheyNeed) {
  const Scratch scratch;
  const CheckpointStore store(scratch / "run");
  for (const int update : {1, 2, 3}) save(store, update, 0);
  save(store, 4, 0, {1});
  save(store, 5, 0, {2});
  store.prune(2);
  EXPECT_THAT(store.updates(), ElementsAre(1, 2, 4, 5));
  EXPECT_EQ(find_model(scratch / "run").manifest().at("update"), 2);
}

TEST(Store, UsesAModelWhoseOptimizerIsDamagedButDoesNotResumeFromIt) {
  const Scratch scratch;
  const CheckpointStore store(scratch / "run");
  const LazyArrays arrays{{"w", [] { return Array{{1}, {1}}; }}};
  for (const int update : {1, 2}) {
    FolderWriter writer(store.path_of(update), kCheckpointFormat);
    write_checkpoint(writer, {{{"update", update}}, {}, arrays, arrays});
  }
  write_file(store.path_of(2) / kOptimizerFile, "damaged");
  EXPECT_EQ(find_model(scratch / "run").path(), store.path_of(2));
  EXPECT_EQ(store.newest_sound()->path(), store.path_of(1));
}

TEST(Store, KeepsAndServesTheNextBestWhenTheBestIsCorrupt) {
  const Scratch scratch;
  const CheckpointStore store(scratch / "run");
  for (const int update : {1, 2, 3, 4}) save(store, update, 0, {1});
  write_ranking(scratch / "run", {"chrf", {{1, 50}, {2, 10}, {3, 40}, {4, 20}}});
  write_file(store.path_of(1) / kModelFile, "corrupt");
  store.prune(1);
  EXPECT_THAT(store.updates(), ElementsAre(1, 3, 4));
  EXPECT_EQ(find_model(scratch / "run").path(), store.path_of(3));
}

TEST(Store, AnOpenModelOutlivesPruning) {
  const Scratch scratch;
  const CheckpointStore store(scratch / "run");
  save(store, 1, 7);
  const StoredFolder model = find_model(scratch / "run");
  save(store, 2, 8);
  store.prune(1);
  ASSERT_THAT(store.updates(), ElementsAre(2));
  EXPECT_THAT(read_weights(model).at("w").values, ElementsAre(7, 14));
}

TEST(Store, NeverSavesWhatIsNotFinite) {
  const Scratch scratch;
  const CheckpointStore store(scratch / "run");
  EXPECT_THROW(save(store, 1, NAN), std::runtime_error);
  EXPECT_TRUE(fs::is_empty(scratch / "run/checkpoints"));
}

TEST(Average, IsTheMeanOfTheWeights) {
  const Scratch scratch;
  const CheckpointStore store(scratch / "run");
  std::vector<StoredFolder> checkpoints;
  for (const int update : {1, 2, 6}) {
    save(store, update, static_cast<float>(update));
    checkpoints.emplace_back(store.path_of(update), kCheckpointFormat);
  }
  FolderWriter writer(scratch / "mean", kCheckpointFormat);
  average_checkpoints(checkpoints, /*allow_unrelated=*/false, writer);
  EXPECT_THAT(read_weights(find_model(scratch / "mean")).at("w").values, ElementsAre(3, 6));
}

TEST(Lease, KeepsASecondJobOutUntilItIsReleased) {
  const Scratch scratch;
  std::optional<Lease> first(std::in_place, scratch / "");
  EXPECT_THAT([&] { Lease(scratch / ""); }, is_refused_with("in use by another job"));
  first.reset();
  EXPECT_NO_THROW(Lease(scratch / "").check());
}

TEST(Lease, OfAnotherHostIsTakenOnlyWhenItGoesStale) {
  const Scratch scratch;
  scratch.file("lease", "elsewhere /space 1 1 0");
  {
    const std::jthread holder([&](const std::stop_token& stop) {
      for (int beat = 1; !stop.stop_requested(); ++beat) {
        replace_file(scratch / "lease", fmt::format("elsewhere /space 1 1 {}", beat));
      }
    });
    EXPECT_THAT([&] { Lease(scratch / "", 10); }, is_refused_with("on elsewhere"));
  }
  const Lease lease(scratch / "", 0.3);
  EXPECT_NO_THROW(lease.check());
  replace_file(scratch / "lease", "usurper /space 1 1 0");
  EXPECT_THROW(lease.check(), std::runtime_error);
}

}  // namespace
}  // namespace convoy
