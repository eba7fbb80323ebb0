#include <ATen/Context.h>
#include <ATen/ops/_fused_adamw.h>
#include <ATen/ops/cross_entropy_loss.h>
#include <ATen/ops/lstm.h>
#include <ATen/ops/randn.h>
#include <ATen/ops/scaled_dot_product_attention.h>
#include <gtest/gtest.h>

#include "base/random.h"
#include "ops/adam.h"
#include "ops/attention.h"
#include "ops/dropout.h"
#include "ops/linear.h"
#include "ops/loss.h"
#include "ops/lstm.h"
#include "ops/trials.h"

namespace convoy::ops {
namespace {

class Kernel : public testing::TestWithParam<int> {
 protected:
  static void expect_agreement(at::Device device, const std::vector<TrialShape>& shapes) {
    for (const TrialShape& shape : shapes) {
      EXPECT_LT(kernel_error(static_cast<Op>(GetParam()), device, shape), allowed_error(device))
          << "width " << shape.width << ", seed " << shape.seed;
    }
  }
};

TEST_P(Kernel, AgreesWithItsLibTorchFormOnCpus) {
  std::vector<TrialShape> shapes{{},
                                 {.width = 8, .heads = 1, .vocabulary = 40000, .sentences = 30},
                                 {.width = 264, .heads = 3, .sentences = 3, .longest = 70},
                                 {.width = 256, .sentences = 12},
                                 {.width = 512, .sentences = 1, .longest = 9}};
  for (uint64_t seed = 0; seed < 12; ++seed) {
    Random random{seed};
    const auto up_to = [&](int most) { return 1 + static_cast<int>(random.below(most)); };
    const int heads = up_to(4);
    shapes.push_back({heads * (2 + up_to(20)), heads, 30 + up_to(300), up_to(20), up_to(30), seed});
  }
  expect_agreement(at::kCPU, shapes);
}

TEST_P(Kernel, AgreesWithItsLibTorchFormOnTheGpu) {
  if (!at::hasCUDA()) GTEST_SKIP() << "there is no GPU";
  expect_agreement({at::kCUDA, 0}, {{},
                                    {104, 1, 27272, 128, 20},
                                    {128, 4, 2500, 32, 300},
                                    {256, 2, 1000, 300, 30},
                                    {304, 6, 300, 400, 3},
                                    {128, 4, 300, 5, 1000},
                                    {512, 8, 32000, 200, 60},
                                    {1024, 16, 128000, 9, 20}});
}

INSTANTIATE_TEST_SUITE_P(Each, Kernel, testing::Range(0, static_cast<int>(kOpNames.size())), [](const auto& info) {
  std::string name = kOpNames.at(info.param);
  std::erase_if(name, [](char letter) { return std::isalpha(letter) == 0; });
  return name;
});

// The rest tie the ops to LibTorch's own layers, on one sentence of 8 rows.
class OneSentence : public testing::Test {
 protected:
  OneSentence() { at::manual_seed(1); }

  Parameter& random_parameter(std::vector<Axis> axes) {
    ParameterSet& set = sets_.emplace_back();
    Parameter& made = set.add(std::to_string(sets_.size()), std::move(axes), {0.5F});
    set.allocate(at::kCPU, at::kFloat, /*trainable=*/true);
    set.initialise(1);
    return made;
  }

  const EncodedPair pair_{{2, 3, 4, 5, 6, 7, 8}, {8, 7, 6, 2, 3, 4, 5}};
  const Batch batch_{pack({&pair_, 1}, {9, 9}), at::kCPU};
  std::deque<ParameterSet> sets_;
};

TEST_F(OneSentence, LstmIsLibTorchs) {
  Parameter &input = random_parameter({{24}, {5}}), &recurrent = random_parameter({{24}, {6}}),
            &bias = random_parameter({{24}});
  const Tensor x = at::randn({8, 5}), h = at::randn({1, 6}), c = at::randn({1, 6});
  const LstmResult ours = lstm(linear(x, input, &bias), batch_.source, recurrent, {h, c}, false);
  const auto [outputs, last_h, last_c] =
      at::lstm(x.unsqueeze(1), {h.unsqueeze(0), c.unsqueeze(0)},
               {input.master, recurrent.master, bias.master, bias.master * 0}, true, 1, 0, false, false, false);
  EXPECT_TRUE(ours.outputs.allclose(outputs.squeeze(1), 1e-4, 1e-5));
  EXPECT_TRUE(ours.final.cell.allclose(last_c[0], 1e-4, 1e-5));
}

TEST_F(OneSentence, AttentionIsLibTorchs) {
  const Tensor qkv = at::randn({8, 36}), split = qkv.view({8, 3, 2, 6}).permute({1, 2, 0, 3});
  const Tensor expected = at::scaled_dot_product_attention(split[0], split[1], split[2], {}, 0, /*is_causal=*/true);
  EXPECT_TRUE(
      self_attention(qkv, batch_.source, {6, 2}, true).allclose(expected.transpose(0, 1).flatten(1), 1e-4, 1e-5));
}

TEST_F(OneSentence, SmoothedLossIsLibTorchs) {
  Parameter& weight = random_parameter({padded(9), {4}});
  const Tensor hidden = at::randn({8, 4}), plain = weight.master.narrow(0, 0, 9).clone().requires_grad_();
  softmax_loss(hidden, weight, nullptr, batch_, 0.2F).objective.backward();
  at::cross_entropy_loss(hidden.mm(plain.t()), batch_.target.labels.to(at::kLong), {}, at::Reduction::Mean, -100, 0.2)
      .backward();
  EXPECT_TRUE(weight.gradient.narrow(0, 0, 9).allclose(plain.grad(), 1e-4, 1e-6));
}

TEST_F(OneSentence, AdamIsLibTorchs) {
  Parameter& weight = random_parameter({{4}, {8}});
  const AdamBuffers buffers(*weight.set, false);
  const Tensor expected = weight.master.clone(), first = expected * 0, second = expected * 0;
  for (const float step : {1.0F, 2.0F, 3.0F}) {
    const Tensor gradient = at::randn({4, 8});
    weight.gradient.copy_(gradient);
    adam_step(*weight.set, buffers, {0.9F, 0.98F, 1e-8F, 0.1F, INFINITY, 0}, to_tensor<float>({0.01F}));
    at::_fused_adamw_({expected}, {gradient}, {first}, {second}, {}, {to_tensor<float>({step})}, 0.01, 0.9, 0.98, 0.1,
                      1e-8, false, false);
  }
  EXPECT_TRUE(weight.master.allclose(expected, 1e-4, 1e-6));
}

TEST_F(OneSentence, DropoutKeepsTheMeanAndDiffersBySite) {
  Noise noise(1, 0.3, batch_);
  const Tensor ones = at::zeros({8, 20000}) + 1, first = dropout(ones, noise.next(batch_.source));
  EXPECT_NEAR(first.mean().item<float>(), 1, 0.01);
  EXPECT_NEAR((first == 0).sum().item<float>() / 160000, 0.3, 0.005);
  EXPECT_NEAR((first == dropout(ones, noise.next(batch_.source))).sum().item<float>() / 160000, 0.3 * 0.3 + 0.7 * 0.7,
              0.005);
}

TEST(Philox, GivesRandom123sKnownAnswer) {
  const kernels::Bits128 bits = kernels::philox(0x299F31D0A4093822, {{0x243F6A88, 0x85A308D3, 0x13198A2E, 0x03707344}});
  EXPECT_EQ(std::to_array(bits.word), (std::array<uint32_t, 4>{0xD16CFE09, 0x94FDCCEB, 0x5001E420, 0x24126EA1}));
}

}  // namespace
}  // namespace convoy::ops
