// tests/program/test_score.py compares with sacreBLEU and rouge-score themselves.
#include "metrics/scores.h"

#include <gtest/gtest.h>

#include "base/json.h"
#include "metrics/white.h"

namespace convoy {
namespace {

double score(const char* name, const std::string& hypothesis, const std::string& reference) {
  return Scores({hypothesis}, {Strings{reference}}).values().at(name);
}

TEST(Scores, EqualSacreBleus) {
  EXPECT_NEAR(score("bleu", "the cat sat on mat", "the cat is on the mat"), 20.8012, 1e-4);
  EXPECT_NEAR(score("chrf", "the cat sat on mat", "the cat is on the mat"), 37.5647, 1e-4);
  EXPECT_EQ(score("bleu", "a b c", "a b c"), 0);
  EXPECT_EQ(score("chrf", "a b c", "a b c"), 100);
}

TEST(Rouge, KeepsLettersOutsideAscii) { EXPECT_EQ(score("rougeL", "Привет, мир", "привет мир"), 100); }

TEST(Rouge, TakesEachCharacterOfAnUnspacedScriptAsAWord) {
  EXPECT_DOUBLE_EQ(score("rouge1", "猫が好き", "犬が好き"), 75);
  EXPECT_DOUBLE_EQ(score("rougeL", "กขค", "กขง"), 200.0 / 3);
}

TEST(White, CountsLetterPairsAsMultisets) {
  EXPECT_DOUBLE_EQ(white_similarity("FRANCE", "french"), 0.4);
  EXPECT_DOUBLE_EQ(white_similarity("GGGG", "GG"), 0.5);
  EXPECT_DOUBLE_EQ(white_similarity("año", "AÑO"), 1);
  EXPECT_DOUBLE_EQ(white_similarity("a b", "a b"), 1);
  EXPECT_DOUBLE_EQ(white_similarity("a", "b"), 0);
}

TEST(MinimumRisk, ChoosesTheCandidateInTheMiddle) {
  for (const char* similarity : {"chrf", "white"}) {
    const Strings candidates{"zebra", "green apple", "green apple pies", "apple pies"};
    EXPECT_EQ(select_mbr_candidate(candidates, {1, 1, 1, 1}, similarity), 2);
    EXPECT_EQ(select_mbr_candidate(candidates, {9, 1, 1, 1}, similarity), 0);
  }
}

}  // namespace
}  // namespace convoy
