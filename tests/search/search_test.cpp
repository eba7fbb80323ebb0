#include <ATen/Context.h>

#include <set>
#include <utility>

#include "base/strings.h"
#include "ops/device.h"
#include "search/discriminator.h"
#include "search/likelihood.h"
#include "search/translator.h"
#include "support/tiny_models.h"
#include "text/unicode.h"

namespace convoy {
namespace {

const Strings kSources = {"a b x a", "b", "x a b b a b"};

// Every output of one to `longest` words, by its log-probability under teacher forcing, which shares no code with
// stepping.
std::map<std::string, Likelihood> all_outputs(const Model& model, const std::string& source, int longest) {
  Strings words{"a", "b"}, texts{""};
  if (model.settings().pointer && source.find('x') != std::string::npos) words.emplace_back("x");
  std::vector<TextPair> pairs;
  for (int length = 1; length <= longest; ++length) {
    for (const std::string& start : std::exchange(texts, {})) {
      for (const std::string& word : words) {
        pairs.push_back({source, texts.emplace_back(start.empty() ? word : start + " " + word)});
      }
    }
  }
  std::map<std::string, Likelihood> outputs;
  for (size_t i = 0; const Likelihood& likelihood : likelihoods(model, pairs)) outputs[pairs[i++].target] = likelihood;
  return outputs;
}

class Search : public testing::TestWithParam<NamedSettings> {
 protected:
  std::vector<Hypotheses> translate(const SearchSettings& settings, const Strings& sources = kSources) const {
    return Translator({model_.get()}, settings).translate(sources);
  }

  const std::unique_ptr<Model> model_ = random_model(GetParam().settings, {}, tiny_codec("a\nb\n"));
};

TEST_P(Search, WithAWideBeamIsExhaustive) {
  for (const double penalty : {0.0, 1.0}) {
    const auto found = translate({.beam = 130, .length_penalty = penalty, .max_length = 4});
    for (size_t i = 0; i < kSources.size(); ++i) {
      const auto expected = all_outputs(*model_, kSources[i], 4);
      ASSERT_EQ(found[i].size(), expected.size());
      EXPECT_TRUE(std::ranges::is_sorted(found[i], std::greater(), &Hypothesis::score));
      std::set<std::string> texts;
      for (const Hypothesis& hypothesis : found[i]) {
        const Likelihood& truth = expected.at(hypothesis.text);
        EXPECT_TRUE(texts.insert(hypothesis.text).second);
        EXPECT_NEAR(hypothesis.log_probability, truth.log_probability, 1e-3);
        EXPECT_NEAR(hypothesis.score, truth.log_probability / std::pow(truth.tokens, penalty), 1e-3);
      }
    }
  }
}

TEST_P(Search, DoesNotDependOnTheBatch) {
  for (SearchSettings settings :
       {SearchSettings{.beam = 1}, SearchSettings{.beam = 3}, SearchSettings{.beam = 3, .sample = true}}) {
    const auto together = translate(settings);
    settings.batch_size = 1;
    const auto apart = translate(settings);
    for (size_t i = 0; i < kSources.size(); ++i) {
      EXPECT_TRUE(std::ranges::equal(together[i], apart[i], {}, &Hypothesis::text, &Hypothesis::text));
      for (const Hypothesis& hypothesis : together[i]) {
        EXPECT_NEAR(hypothesis.log_probability,
                    likelihoods(*model_, {{kSources[i], hypothesis.text}})[0].log_probability, 2e-3);
      }
    }
  }
}

TEST_P(Search, BlocksRepeatedNgramsAndNothingElse) {
  std::set<std::string> expected, found;
  for (const auto& entry : all_outputs(*model_, "b", 5)) {
    const auto words = words_of(entry.first);
    std::set<std::pair<std::string_view, std::string_view>> bigrams;
    for (size_t i = 1; i < words.size(); ++i) bigrams.emplace(words[i - 1], words[i]);
    if (bigrams.size() + 1 == words.size()) expected.insert(entry.first);
  }
  const auto hypotheses = translate({.beam = 70, .no_repeat_ngram = 2, .max_length = 5}, {"b"});
  for (const Hypothesis& hypothesis : hypotheses[0]) found.insert(hypothesis.text);
  EXPECT_EQ(found, expected);
}

TEST_P(Search, OfAModelWithItselfIsTheModels) {
  const auto alone = translate({}),
             twice = Translator({model_.get(), model_.get(), model_.get()}, {}).translate(kSources);
  for (size_t i = 0; i < kSources.size(); ++i) EXPECT_NEAR(twice[i][0].score, alone[i][0].score, 1e-4);
}

// There are enough sentences that the GPU drops some, and captures the step again.
TEST_P(Search, OnTheGpuMatchesTheCpu) {
  if (!at::hasCUDA()) GTEST_SKIP() << "there is no GPU";
  const at::Device gpu(at::kCUDA, 0);
  ops::enter_lane(gpu, ops::Lane::kMain);
  const auto gpu_model = random_model(GetParam().settings, {gpu, at::kFloat}, model_->codec());
  Strings sources(400);
  Random random{1};
  for (std::string& source : sources) {
    for (uint64_t count = 1 + random.below(6); count > 0; --count) {
      source += std::array{"a ", "b ", "x "}[random.below(3)];
    }
  }
  for (const SearchSettings& settings :
       {SearchSettings{}, SearchSettings{.beam = 1, .batch_size = 150}, SearchSettings{.no_repeat_ngram = 3},
        SearchSettings{.coverage_penalty = model_->attends() ? 0.5 : 0}, SearchSettings{.sample = true, .top_k = 2}}) {
    const auto expected = translate(settings, sources);
    const auto actual = Translator({gpu_model.get()}, settings).translate(sources);
    size_t match_count = 0;
    for (size_t i = 0; i < sources.size(); ++i) {
      match_count +=
          actual[i][0].text == expected[i][0].text && std::abs(actual[i][0].score - expected[i][0].score) < 1e-3;
    }
    EXPECT_GE(match_count, 396) << "rounding may break only a few ties differently";
  }
}

INSTANTIATE_TEST_SUITE_P(Kinds, Search, all_kinds_of_model(), testing::PrintToStringParamName());

TEST(Sampling, FollowsTheModelsProbabilities) {
  const auto model = random_model({.width = 8, .heads = 1}, {}, tiny_codec("a\nb\n"));
  // The odds of the first word are those of the whole one-word output, less its end mark: the first row of each loss.
  const auto first_loss = [&](const char* word) {
    const EncodedPair pair = model->codec().encode_pair("a b", word);
    return model->loss(Batch(pack({&pair, 1}, model->vocabularies()), at::kCPU)).by_row[0][0].item<double>();
  };
  const auto share_of_a = [&](SearchSettings settings) {
    settings.beam = 1000;
    settings.sample = true;
    settings.max_length = 1;
    double count = 0;
    for (const Hypotheses& samples : Translator({model.get()}, settings).translate(Strings(5, "a b"))) {
      count += std::ranges::count(samples, "a", &Hypothesis::text);
    }
    return count / 5000;
  };
  const double log_odds = first_loss("b") - first_loss("a");
  for (const double temperature : {1.0, 3.0}) {
    EXPECT_NEAR(share_of_a({.temperature = temperature}), 1 / (1 + std::exp(-log_odds / temperature)), 0.025);
  }
  EXPECT_EQ(share_of_a({.top_k = 1}), log_odds > 0 ? 1 : 0);
  EXPECT_EQ(share_of_a({.top_p = 0.4}), log_odds > 0 ? 1 : 0);
}

// An untrained model mostly draws byte tokens.
TEST(Sampling, EmitsOnlyValidUtf8) {
  const auto tokenizer = train_subword_tokenizer({"a b c"}, "bpe", 300);
  const auto model =
      random_model({.width = 8, .encoder_layers = 1, .decoder_layers = 1, .heads = 1}, {}, {{}, tokenizer, tokenizer});
  std::set<int> lead_bytes;
  const auto found =
      Translator({model.get()}, {.beam = 1000, .max_length = 12, .sample = true, .temperature = 9}).translate({"a"});
  for (const Hypothesis& sample : found[0]) {
    std::string bytes;
    for (const Token token : sample.tokens) bytes += static_cast<char>(tokenizer->get_fallback_byte(token));
    ASSERT_TRUE(is_utf8(bytes));
    for (const unsigned char byte : bytes) lead_bytes.insert(std::max<int>(byte, 0xC2));
  }
  EXPECT_EQ(lead_bytes.size(), 0xF4 - 0xC2 + 1) << "every valid lead byte is still allowed";
}

TEST(CoveragePenalty, IsTheTrainingLossOfTheOutput) {
  ModelSettings settings{.architecture = "lstm", .width = 8, .attention = true, .label_smoothing = 0};
  const auto plain = random_model(settings, {at::kCPU, at::kDouble});
  settings.coverage = 0.7;
  const auto covered = random_model(settings, {at::kCPU, at::kDouble});
  const auto found = Translator({plain.get()}, {.coverage_penalty = 0.7}).translate({"a b c d"});
  for (const Hypothesis& hypothesis : found[0]) {
    const EncodedPair pair = plain->codec().encode_pair("a b c d", hypothesis.text);
    EXPECT_NEAR(hypothesis.score,
                -covered->loss(Batch(pack({&pair, 1}, covered->vocabularies()), at::kCPU)).objective.item<double>(),
                1e-4);
  }
}

TEST(Discriminator, LearnsWhatGivesAModelAway) {
  const Codec codec = tiny_codec();
  const auto stuttering = [&](const char* text) { return Hypothesis{codec.encode_pair("", text).target}; };
  const Discriminator discriminator({200, {codec.encode_pair("a b c", "a b"), {stuttering("a a")}}}, codec);
  Hypotheses candidates{stuttering("d d"), stuttering("d e")};
  discriminator.rerank(codec.encode_pair("d e c", ""), candidates);
  EXPECT_EQ(candidates[0].tokens, stuttering("d e").tokens);
}

}  // namespace
}  // namespace convoy
