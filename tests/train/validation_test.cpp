#include <gtest/gtest.h>

#include "train/state.h"

namespace convoy {
namespace {

Verdicts take_all(const std::vector<double>& merits, int warmup) {
  Verdicts verdicts;
  for (int64_t update = 1; const double merit : merits) {
    verdicts.start(update++, /*on_schedule=*/true);
    verdicts.take(merit, warmup);
  }
  return verdicts;
}

TEST(Patience, CountsOnlyValidationsAfterTheWarmUp) {
  EXPECT_EQ(take_all({5, 4, 3, 2, 1}, /*warmup=*/0).misses, 4);
  EXPECT_EQ(take_all({5, 4, 3, 2, 1}, /*warmup=*/4).misses, 1);
}

TEST(Patience, FollowsTheLossWhileTheScoreIsZero) {
  const auto get_merit = [](double bleu, double loss) {
    return compute_merit({{"bleu", bleu}, {"loss", loss}}, "bleu");
  };
  const Verdicts verdicts = take_all({get_merit(0, 9), get_merit(0, 8), get_merit(0.1, 8.5), get_merit(0, 1)}, 0);
  EXPECT_EQ(verdicts.misses, 1);
  EXPECT_EQ(verdicts.best, 3);
}

TEST(BestCheckpoint, IsTheLaterOfEqualOnesWhichPatienceDoesNotCountAsBetter) {
  const Verdicts verdicts = take_all({100, 100, 100, 99}, 0);
  EXPECT_EQ(verdicts.best, 3);
  EXPECT_EQ(verdicts.misses, 3);
}

TEST(Schedule, WithoutAWarmUpHoldsThePeakRateUntilTheDefaultOneWouldEnd) {
  const OptimizerSettings settings{.lr = 1, .warmup = 0};
  EXPECT_EQ(settings.rate_at(1), 1);
  EXPECT_EQ(settings.rate_at(1000), 1);
  EXPECT_EQ(settings.rate_at(4000), 0.5);
  EXPECT_EQ((OptimizerSettings{.lr = 1, .warmup = 100}.rate_at(400)), 0.5);
}

}  // namespace
}  // namespace convoy
