#include "text/sentences.h"

#include <gmock/gmock.h>

#include "base/random.h"
#include "base/strings.h"
#include "text/cleaning.h"
#include "text/unicode.h"

namespace convoy {
namespace {

using testing::ElementsAre;

TEST(Sentences, EndAtTerminatorsButNotAtAbbreviations) {
  EXPECT_THAT(
      split_sentences("Mr. Lee met Dr. J. Ward in the U.S. today. \"Why?\" He paid 3.50! I saw Tom. Go"),
      ElementsAre("Mr. Lee met Dr. J. Ward in the U.S. today.", "\"Why?\"", "He paid 3.50!", "I saw Tom.", "Go"));
  EXPECT_THAT(split_sentences("a dog runs . a cat sleeps ."), ElementsAre("a dog runs .", "a cat sleeps ."));
  EXPECT_THAT(split_sentences("« Oui\u00A0! » Il part. « Non ? »"),
              ElementsAre("« Oui\u00A0! »", "Il part.", "« Non ? »"));
  EXPECT_THAT(split_sentences("猫がいる。犬もいる。"), ElementsAre("猫がいる。", "犬もいる。"));
  EXPECT_THAT(split_sentences("See https://example.org/a?B=1 now."), ElementsAre("See https://example.org/a?B=1 now."));
}

TEST(Sentences, SplittingLosesOnlySpaces) {
  const Strings pieces{"A", "b", "Mr", ".", "?", "。", " ", " ", "\"", "3", "猫", "😀", "ß"};
  Random random{1};
  for (int trial = 0; trial < 2000; ++trial) {
    std::string text = "x";
    for (uint64_t count = random.below(12); count > 0; --count) text += pieces[random.below(pieces.size())];
    const Strings sentences = split_sentences(clean(text));
    ASSERT_EQ(replace_all(join(sentences, ""), " ", ""), replace_all(text, " ", ""));
    ASSERT_THAT(sentences, testing::Each(testing::Not(testing::IsEmpty())));
  }
}

TEST(Sentences, AreJoinedWithoutASpaceInChinese) {
  std::string text;
  for (const char* sentence : {"你好。", "Hi.", "Bye."}) append_sentence(text, sentence);
  EXPECT_EQ(text, "你好。Hi. Bye.");
}

TEST(Sentences, NeedALetterOutsideAddressesToBeTranslated) {
  for (const char* text :
       {"https://example.org/猫", "www.example.org", "a@example.org", "12:30 - 4%", "\u200B", "😀"}) {
    EXPECT_FALSE(has_translatable_text(text)) << text;
  }
  for (const char* text : {"猫", "see https://example.org", "@home."}) EXPECT_TRUE(has_translatable_text(text)) << text;
}

TEST(Normalization, KeepsEveryMarkOfAVeryLongRun) {
  std::string text = "e\u0301 x";
  for (int i = 0; i < 100'000; ++i) text += "\u0315\u0316";  // in the reverse of their canonical order
  const std::u32string result = code_points(composed(text));
  EXPECT_TRUE(result.starts_with(U"é x\u0316"));
  EXPECT_EQ(result.size(), 200'003);
}

}  // namespace
}  // namespace convoy
