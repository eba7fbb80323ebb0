#include "launch/stop.h"
#include "support/tiny_models.h"
#include "train/state.h"

namespace convoy {
namespace {

// Stands in for a second rank with the same data, and notes when each sum starts.
struct DoublingReducer final : Reducer {
  void start(std::span<float> values, CUstream_st* /*producer*/) override {
    for (float& value : values) value *= 2;
    before_the_embedding += embedding->pending > 0 ? 1 : 0;
  }
  void finish(CUstream_st* /*consumer*/) override {}

  const Parameter* embedding = nullptr;
  int before_the_embedding = 0;
};

class Buckets : public testing::TestWithParam<NamedSettings> {};

TEST_P(Buckets, SumEachGradientOnceAndOnlyWhenItIsFinished) {
  const auto alone = random_model(GetParam().settings), shared = random_model(GetParam().settings);
  const Batch batch(pack(tiny_pairs(), alone->vocabularies()), at::kCPU);
  alone->loss(batch).objective.backward();

  DoublingReducer reducer;
  reducer.embedding = shared->network().traits().embeddings.source;
  const ops::Loss loss = shared->loss(batch);
  GradientBuckets(shared->parameters(), reducer, 200).sum_during([&] { loss.objective.backward(); });
  EXPECT_TRUE(shared->parameters().gradient().equal(2 * alone->parameters().gradient()));
  EXPECT_GT(reducer.before_the_embedding, 1) << "sums should overlap with the backward pass";
}

INSTANTIATE_TEST_SUITE_P(Kinds, Buckets, all_kinds_of_model(), testing::PrintToStringParamName());

TEST(Updater, SkipsAnUpdateWhoseGradientIsNotFinite) {
  const auto model = random_model({.width = 8, .heads = 1});
  DoublingReducer reducer;
  reducer.embedding = model->network().traits().embeddings.source;
  Updater updater(*model, reducer, {}, 1);
  UpdateData update{.passes = {pack(tiny_pairs(), model->vocabularies())}};
  const Tensor before = model->parameters().master().clone();

  model->parameters().all().back().gradient.fill_(NAN);
  updater.apply(update, 1);
  EXPECT_TRUE(model->parameters().master().equal(before));
  EXPECT_EQ(updater.totals().tokens, 0);
  updater.apply(update, 2);
  EXPECT_FALSE(model->parameters().master().equal(before));
  EXPECT_EQ(updater.totals().tokens, 12);
  EXPECT_EQ(updater.counters().skipped, 1);
  EXPECT_EQ(updater.counters().steps, 1);
}

TEST(Schedule, WarmsUpAndDecays) {
  OptimizerSettings settings{.lr = 2, .warmup = 100, .decay_updates = 300};
  EXPECT_DOUBLE_EQ(settings.rate_at(50), 1);
  EXPECT_DOUBLE_EQ(settings.rate_at(400), 1);
  settings.schedule = "cosine";
  EXPECT_DOUBLE_EQ(settings.rate_at(200), 1.01);
  EXPECT_DOUBLE_EQ(settings.rate_at(9000), 0.02);
}

TEST(Verdicts, OfAClosingValidationCanBeBestButNeverTouchPatience) {
  Verdicts verdicts;
  const auto validate = [&](int64_t update, bool on_schedule, double merit) {
    verdicts.start(update, on_schedule);
    verdicts.take(merit, /*warmup=*/0);
  };
  validate(10, true, 5);
  validate(15, false, 9);
  validate(20, true, 6);
  validate(25, false, 1);
  EXPECT_EQ(verdicts.best, 15);
  EXPECT_EQ(verdicts.misses, 0);
  validate(30, true, 6);
  EXPECT_EQ(verdicts.misses_in_force, 0);
  verdicts.start(40, true);
  EXPECT_EQ(verdicts.misses_in_force, 1);
}

TEST(Durations, AreReadAsPeopleAndSlurmWriteThem) {
  EXPECT_EQ(parse_duration("90"), 90);
  EXPECT_EQ(parse_duration("1.5h"), 5400);
  EXPECT_EQ(parse_duration("1-02:03:04"), 93784);
  EXPECT_ANY_THROW(parse_duration("10:30"));
}

}  // namespace
}  // namespace convoy
