#include "base/random.h"
#include "base/strings.h"
#include "support/scratch.h"
#include "text/codec.h"
#include "text/stemmer.h"
#include "text/unicode.h"
#include "text/word_table.h"
#include "text/word_vectors.h"

namespace convoy {
namespace {

using testing::ElementsAre;
using testing::Pair;

TEST(Cleaning, FollowsItsSettings) {
  EXPECT_EQ(clean(" Man\u0303ana\t\u00A0no "), "Mañana no");
  EXPECT_EQ(clean("¿Don't, ÉL 42?", {.lowercase = true, .punctuation = "delete-ascii", .delete_digits = true}),
            "¿dont él");
  EXPECT_EQ(clean("Anti-lock (ABS) 3.5", {.lowercase = true, .punctuation = "separate"}), "anti lock abs 3 5");
}

TEST(Cleaning, KeepsNoBreakSpacesAndJoinersExceptForOlderTokenizers) {
  EXPECT_EQ(clean("\u00A0«\u202Foui\u00A0! \u00A0x\u00A0"), "«\u202Foui\u00A0! x");
  EXPECT_EQ(clean("oui\u00A0!", {.version = 1}), "oui !");
  CleaningSettings settings{.lowercase = true, .punctuation = "separate"};
  EXPECT_EQ(clean("می\u200Cروم \u200DΟ ΔΡΟΜΟΣ.", settings), "می\u200Cروم ο δρομος");
  settings.version = 1;
  EXPECT_EQ(clean("می\u200Cروم ΔΡΟΜΟΣ", settings), "می روم δρομοσ");
}

TEST(Subwords, RoundTripAnyText) {
  Strings sentences;
  for (int i = 0; i < 200; ++i) sentences.push_back(fmt::format("the cat number {} sat on the <unk> mat </s>", i));
  for (const char* kind : {"unigram", "bpe"}) {
    const auto tokenizer = train_subword_tokenizer(sentences, kind, 8000);
    EXPECT_LT(tokenizer->size(), 8000);
    EXPECT_EQ(tokenizer->encode("199").size(), 4) << "a space and three digits";
    Random random{1};
    for (int trial = 0; trial < 300; ++trial) {
      std::string text = std::array{"<unk>", "</s> ", "\u2581", "<0x41>", "ﬁ①"}.at(trial % 5);
      for (int i = 0; i < 8; ++i) append_utf8(text, static_cast<char32_t>(random.below(i % 2 == 0 ? 0xD000 : 0x80)));
      text = clean(text + "😀");
      const Tokens tokens = tokenizer->encode(text);
      EXPECT_THAT(tokens, testing::Each(testing::Ge(kSpecialTokens)));
      EXPECT_EQ(tokenizer->decode(tokens), text);
    }
  }
}

TEST(Words, ThatLookSpecialStayText) {
  const auto tokenizer = load_word_tokenizer("</s>\n<unk>\n");
  EXPECT_THAT(tokenizer->encode("<unk> </s> other"), ElementsAre(3, 2, kUnknown));
}

TEST(WordCounts, AgreeWithAMap) {
  Random random{2};
  WordCounts counts;
  std::map<std::string, int> expected;
  for (int i = 0; i < 20000; ++i) {
    const std::string word = std::string(random.below(9), 'x') + std::to_string(random.below(1 + random.below(300)));
    counts.add(word);
    ++expected[word];
  }
  std::vector<std::pair<int, std::string>> order;
  for (const auto& [word, count] : expected) order.emplace_back(-count, word);
  std::ranges::sort(order);
  std::string lines;
  for (const auto& entry : order) lines += entry.second + "\n";
  EXPECT_EQ(counts.commonest(1000000), lines);
}

TEST(Codec, CopiesOutsideWordsInTheirOriginalForm) {
  const auto words = load_word_tokenizer("valv\nfor\n");
  const Codec codec(Codec({.tokenizer = "word", .stem = true}, words, words).files());
  const EncodedPair pair = codec.encode_pair("valves for pumps", "pumps valves seal");
  EXPECT_THAT(pair.source, ElementsAre(2, 3, kUnknown));
  EXPECT_THAT(pair.copies, ElementsAre(4, 3, 5));
  EXPECT_EQ(codec.decode_target(pair.target, codec.encode_source("valves for pumps")), "pumps valves <unk>");
}

TEST(Stems, AreThoseOfPortersPaper) {
  EXPECT_EQ(stemmed("caresses ponies cats feed agreed plastered motoring sing hopping falling filing happy sky"),
            "caress poni cat feed agre plaster motor sing hop fall file happi sky");
  EXPECT_EQ(stemmed("generalizations oscillators adoption replacement controlling probate rate cease électrodes"),
            "gener oscil adopt replac control probat rate ceas électrodes");
}

TEST(WordVectors, ComeFromEachFormat) {
  const Scratch scratch;
  const auto words = load_word_tokenizer("cat\ndog\nemu\n");
  const auto floats = [](std::array<float, 2> values) {
    return std::string(reinterpret_cast<const char*>(values.data()), 8);
  };
  for (const std::string& bytes : {std::string("Dog 9 9\ncat 1 2\na b 0 0\ndog 3 -4.5\n"),
                                   std::string("3 2\r\ncat 1 2 \r\nx 0 0 \r\nDog 3 -4.5 \r\n"),
                                   "2 2\ncat " + floats({1, 2}) + "\ndog " + floats({3, -4.5})}) {
    const std::string path = scratch.file("vectors", bytes);
    EXPECT_THAT(read_word_vectors(path, *words, 2, true, {}),
                ElementsAre(Pair(2, ElementsAre(1, 2)), Pair(3, ElementsAre(3, -4.5))));
    EXPECT_THAT([&] { read_word_vectors(path, *words, 3, true, [](int) { return ""; }); },
                is_refused_with("vectors of width 2"));
  }
}

}  // namespace
}  // namespace convoy
