#include "models/positions.h"
#include "ops/padding.h"
#include "support/tiny_models.h"

namespace convoy {
namespace {

class EachModel : public testing::TestWithParam<NamedSettings> {
 protected:
  // With dropout.
  static ops::Loss loss_of(const Model& model, const std::vector<EncodedPair>& pairs = tiny_pairs()) {
    const Batch batch(pack(pairs, model.vocabularies()), at::kCPU);
    return model.loss(batch, ops::Noise(1, 0.2, batch));
  }

  static std::unique_ptr<Model> with_gradient(at::ScalarType precision) {
    auto model = random_model(GetParam().settings, {at::kCPU, precision});
    loss_of(*model).objective.backward();
    return model;
  }

  static double gradient_error(at::ScalarType precision) {
    const auto exact = with_gradient(at::kDouble), rounded = with_gradient(precision);
    return relative_error(take_gradient(*rounded), take_gradient(*exact));
  }
};

TEST_P(EachModel, HasTheGradientOfFiniteDifferencesInFloat64) {
  const auto model = with_gradient(at::kDouble);
  Random random{5};
  for (Parameter& parameter : model->parameters().all()) {
    const Tensor weights = parameter.logical_in(model->parameters().master());
    std::vector<double> steps(weights.numel());
    for (double& step : steps) step = 1e-6 * (random.uniform() - 0.5);
    const Tensor direction = to_tensor(steps).view(weights.sizes());
    const auto loss_after = [&](double multiple) {
      weights.add_(direction, multiple);
      return loss_of(*model).objective.item<double>();
    };
    const double above = loss_after(1), below = loss_after(-2);
    weights.add_(direction);
    const auto slope = (parameter.logical_in(model->parameters().gradient()) * direction).sum().item<double>();
    EXPECT_NEAR((above - below) / 2, slope, 1e-4 * std::abs(slope) + 1e-14) << parameter.name;
  }
}

TEST_P(EachModel, HasTheSameGradientThroughItsKernels) { EXPECT_LT(gradient_error(at::kFloat), 1e-4); }

TEST_P(EachModel, IsStableInBf16) { EXPECT_LT(gradient_error(at::kBFloat16), 0.15); }

TEST_P(EachModel, GivesPaddingNoGradientAndFinishesEveryParameter) {
  const auto model = with_gradient(at::kFloat);
  const Tensor rest = model->parameters().gradient().clone();
  for (const Parameter& parameter : model->parameters().all()) {
    EXPECT_GT(parameter.logical_in(rest).norm().item<float>(), 0) << parameter.name;
    EXPECT_EQ(parameter.pending, 0) << parameter.name;
    parameter.logical_in(rest).zero_();
  }
  EXPECT_EQ(rest.norm().item<float>(), 0);
}

TEST_P(EachModel, IgnoresSpareRowsAndEmptySlots) {
  const auto tight = with_gradient(at::kFloat), roomy = random_model(GetParam().settings);
  const auto pairs = tiny_pairs();
  PackedBatch packed =
      pack(std::array{KeyedPair{pairs.data(), 0, 0}, KeyedPair{&pairs[1], 6, 4}, KeyedPair{&pairs[2], 8, 10}},
           {8, {128, 32}, {64, 16}}, roomy->vocabularies());
  packed.words[kUpdateTokens] = 12;
  const Batch batch(packed, at::kCPU);
  roomy->loss(batch, ops::Noise(1, 0.2, batch)).objective.backward();
  EXPECT_TRUE(roomy->parameters().gradient().allclose(tight->parameters().gradient(), 1e-3, 1e-5));
}

TEST_P(EachModel, HasNoGradientOnAnIdleRank) {
  const auto model = random_model(GetParam().settings);
  PackedBatch packed =
      pack(std::span<const KeyedPair>(), BatchShape().capacity(ShapeBuckets::kNone), model->vocabularies());
  packed.words[kUpdateTokens] = 5;
  const ops::Loss loss = model->loss(Batch(packed, at::kCPU));
  loss.objective.backward();
  EXPECT_EQ(loss.by_row.norm().item<float>(), 0);
  EXPECT_EQ(model->parameters().gradient().norm().item<float>(), 0);
}

INSTANTIATE_TEST_SUITE_P(Kinds, EachModel, all_kinds_of_model(), testing::PrintToStringParamName());

TEST(Positions, AreSinesAndCosinesToTheLastRow) {
  const std::vector<float> table = sinusoids(kMaxTokens, 6);
  for (const int position : {0, 1, 77, kMaxTokens - 1}) {
    for (int i = 0; i < 3; ++i) {
      const double angle = position / std::pow(10000.0, i / 3.0);
      EXPECT_NEAR(table[6 * position + i], std::sin(angle), 1e-7);
      EXPECT_NEAR(table[6 * position + 3 + i], std::cos(angle), 1e-7);
    }
  }
}

TEST(Coverage, IsTheOverlapWithEarlierAttention) {
  const Tensor weights = to_tensor<double>({0.5, 0.5, 0.9, 0.1, 0.2, 0.8}).view({1, 3, 2});
  const Rows rows{.offsets = to_tensor<int32_t>({0, 3}), .longest = 3};
  EXPECT_NEAR(coverage_loss(weights.log(), rows).item<double>(), (0.5 + 0.1) + (0.2 + 0.6), 1e-12);
}

}  // namespace
}  // namespace convoy
