// The CUDA kernels' own source, on the software GPU and under AddressSanitizer.
#include "ops/backprop.h"
#include "ops/device.h"
#include "ops/trials.h"
#include "search/translator.h"
#include "support/tiny_models.h"

namespace convoy {
namespace {

const at::Device kGpu(at::kCUDA, 0);

class Emulated : public testing::Test {
 protected:
  Emulated() { ops::enter_lane(kGpu, ops::Lane::kMain); }

  static void expect_agreement(ops::Op op, const std::vector<ops::TrialShape>& shapes) {
    for (const ops::TrialShape& shape : shapes) {
      EXPECT_LT(ops::kernel_error(op, kGpu, shape), ops::allowed_error(kGpu))
          << name_of(op) << " at width " << shape.width << " with " << shape.sentences << " sentences";
    }
  }
};

TEST_F(Emulated, KernelsPassTheCheckOfEveryStart) {
  for (const auto& [op, what] : ops::find_faulty_kernels(~ops::OpSet{0}, kGpu, {.sentences = 5, .longest = 9})) {
    ADD_FAILURE() << name_of(op) << ": " << what;
  }
}

TEST_F(Emulated, RowKernelsServeWideRowsAndLongRunsOfOneToken) {
  using enum ops::Op;
  for (const ops::Op op : {kLinear, kEmbedding, kDropout, kAddNorm}) {
    expect_agreement(op, {{.width = 8, .sentences = 400}, {.width = 1048, .sentences = 3}});
  }
}

TEST_F(Emulated, VocabularyKernelsServeFewWordsAndMoreThanSharedMemoryHolds) {
  for (const ops::Op op : {ops::Op::kLoss, ops::Op::kBestTokens}) {
    expect_agreement(op, {{.width = 8, .vocabulary = 19}, {.width = 8, .vocabulary = 128'003, .sentences = 2}});
  }
}

TEST_F(Emulated, AttentionServesEveryHeadAndLongAndShortSentences) {
  for (const ops::Op op : {ops::Op::kAttention, ops::Op::kHistory}) {
    expect_agreement(op, {{.width = 100, .sentences = 60, .longest = 3},
                          {.width = 32, .heads = 1, .sentences = 3, .longest = 300},
                          {.width = 128, .heads = 1, .sentences = 4, .longest = 90}});
  }
}

TEST_F(Emulated, LstmServesOneBlockAndGroupsOfThem) {
  expect_agreement(ops::Op::kLstm, {{.width = 104, .longest = 6},
                                    {.width = 136, .sentences = 20, .longest = 4},
                                    {.width = 512, .sentences = 3, .longest = 3}});
}

// Only some GPUs have the multiprocessors and shared memory for it; on the others the op must take its LibTorch form.
TEST_F(Emulated, WidestLstmRunsWithAnySharedMemory) {
  expect_agreement(ops::Op::kLstm, {{.width = 520, .sentences = 2, .longest = 2}});
}

class EmulatedModel : public Emulated, public testing::WithParamInterface<NamedSettings> {};

Hardware get_hardware(at::ScalarType precision) { return {precision == at::kBFloat16 ? kGpu : at::kCPU, precision}; }

Tensor gradient_in(at::ScalarType precision, const ModelSettings& settings) {
  const auto model = random_model(settings, get_hardware(precision));
  const Batch batch(pack(tiny_pairs(), model->vocabularies()), model->device());
  ops::run_backward(model->loss(batch, ops::Noise(1, 0.2, batch)).objective);
  Tensor gradient = take_gradient(*model).cpu();
  EXPECT_EQ(model->parameters().gradient().norm().item<float>(), 0) << "padding must get no gradient";
  return gradient;
}

TEST_P(EmulatedModel, HasTheGradientOfFloat64) {
  const ModelSettings& settings = GetParam().settings;
  EXPECT_LT(relative_error(gradient_in(at::kBFloat16, settings), gradient_in(at::kDouble, settings)), 0.15);
}

TEST_P(EmulatedModel, SearchesAsFloat64Does) {
  const auto best_scores = [](at::ScalarType precision) {
    const auto model = random_model(GetParam().settings, get_hardware(precision));
    std::vector<double> scores;
    for (const Hypotheses& found : Translator({model.get()}, {.beam = 3, .max_length = 3}).translate({"a b x", "e"})) {
      scores.push_back(found.front().score);
    }
    return to_tensor(scores);
  };
  EXPECT_TRUE(best_scores(at::kBFloat16).allclose(best_scores(at::kDouble), 0.03, 0.03));
}

INSTANTIATE_TEST_SUITE_P(Kinds, EmulatedModel, all_kinds_of_model(), testing::PrintToStringParamName());

}  // namespace
}  // namespace convoy
