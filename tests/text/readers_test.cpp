#include "base/log.h"
#include "base/random.h"
#include "base/strings.h"
#include "support/scratch.h"
#include "text/pair_reader.h"
#include "text/side_reader.h"

namespace convoy {
namespace {

using testing::ElementsAre;
using Pairs = std::vector<std::pair<std::string, std::string>>;

Pairs pairs_in(const std::string& name, const std::string& bytes, const InputSettings& settings = {}) {
  const Scratch scratch;
  const auto reader = open_pairs({scratch.file(name, bytes)}, settings);
  Pairs pairs;
  for (TextPair pair; reader->next(pair);) pairs.emplace_back(pair.source, pair.target);
  return pairs;
}

Strings read_lines(const std::string& path, const std::string& encoding = "") {
  return read_scored_texts(path, encoding, TextRole::kSources).front();
}

std::string awkward_text(Random& random, const Strings& pieces) {
  std::string text = "w";
  for (uint64_t count = random.below(6); count > 0; --count) text += pieces[random.below(pieces.size())];
  return text + "w";
}

TEST(Lines, EndAtLineFeedAlone) {
  using namespace std::string_literals;
  const Scratch scratch;
  const std::string odd = "a\rb\u2028c\u0085d\0e"s;
  EXPECT_THAT(read_lines(scratch.file("f", "\xEF\xBB\xBF" + odd + "\r\n\nlast")), ElementsAre(odd, "", "last"));
}

TEST(Lines, NameTheFirstOneThatIsNotUtf8) {
  const Scratch scratch;
  const std::string path = scratch.file("f",
                                        "fine\nma\xF1"
                                        "ana\n");
  EXPECT_THAT([&] { read_lines(path); }, is_refused_with("f, line 2 is not UTF-8"));
  EXPECT_THAT(read_lines(path, "cp1252"), ElementsAre("fine", "mañana"));
  EXPECT_THAT([&] { read_lines(scratch.file("mac", "a\rb\rc\r")); }, is_refused_with("CR alone"));
}

TEST(Csv, ReadsBackWhateverWasQuoted) {
  log::mute();
  for (uint64_t seed = 0; seed < 200; ++seed) {
    Random random{seed};
    const char delimiter = seed % 2 == 0 ? ',' : ';';
    const auto cell = [&](const std::string& text) {
      const bool quoted =
          text.find_first_of(std::string("\"\n") + delimiter) != std::string::npos || random.below(2) == 0;
      return quoted ? "\"" + replace_all(text, "\"", "\"\"") + "\"" : text;
    };
    Pairs pairs;
    std::string bytes = fmt::format("source{}target\n", delimiter);
    for (int row = 0; row < 6; ++row) {
      const Strings pieces{",", ";", "\"", "\n", " ", "é", "\t", "x"};
      const auto& [source, target] = pairs.emplace_back(awkward_text(random, pieces), awkward_text(random, pieces));
      bytes += cell(source) + delimiter + cell(target) + "\n";
    }
    EXPECT_EQ(pairs_in("f.csv", bytes), pairs) << bytes;
  }
}

TEST(Tsv, TreatsQuotesAsOrdinaryCharacters) {
  for (uint64_t seed = 0; seed < 100; ++seed) {
    Random random{seed};
    Pairs pairs;
    std::string bytes;
    for (int row = 0; row < 6; ++row) {
      const Strings pieces{",", ";", "\"", "\r", " ", "\u2028", "{"};
      const auto& [source, target] =
          pairs.emplace_back("\"" + awkward_text(random, pieces), awkward_text(random, pieces));
      bytes += source + "\t" + target + "\n";
    }
    EXPECT_EQ(pairs_in("f.txt", bytes), pairs) << bytes;
  }
}

TEST(Tsv, IsUnquotedOnlyWhereASpreadsheetQuotedIt) {
  const std::string plain = "\"Go.\"\t\"Ve.\"\nRun.\tCorre.\n";
  EXPECT_EQ(pairs_in("f.tsv", plain), Pairs({{"\"Go.\"", "\"Ve.\""}, {"Run.", "Corre."}}));
  EXPECT_EQ(pairs_in("f.tsv", "\"Go.\"\t\"Ve.\"\n\"Run.\"\t\"Corre.\"\n"), Pairs({{"Go.", "Ve."}, {"Run.", "Corre."}}));
  std::string late;
  for (int i = 0; i < 500; ++i) late += "Run.\tCorre.\n";
  late += "\"Say \"\"go\"\".\"\t\"Di\nve.\"\n";
  EXPECT_EQ(pairs_in("f.tsv", late).back(), Pairs::value_type("Say \"go\".", "Di\nve."));
  EXPECT_EQ(pairs_in("f.tsv", late, {.format = "tsv"}).size(), 502);
}

TEST(Tables, HaveAHeaderOfLanguagesOrWellKnownNames) {
  const std::string body = "I run home.\tCorro a casa.\nI sing well.\tCanto bien.\n";
  for (const char* header : {"en\thau", "eng_Latn\tarb_Arab", "en-US\tpt-BR", "English\tYoruba", "Englisch\tDeutsch",
                             "English (UK)\tTranslation", "Source text\tTarget_Text", "text_en\ttext_sw",
                             "sentence1\tsentence2", "Column1\tlang_b", "0\t1", "Phrases\n\nDocument\tSummary"}) {
    EXPECT_EQ(pairs_in("f.tsv", header + ("\n" + body)).size(), 2) << header;
  }
  for (const char* pair :
       {"German\tDeutsch", "Hello\tHola", "to be\tse la", "1984\t1984", "Go.\tVe.\nEnglish\tSpanish"}) {
    EXPECT_EQ(pairs_in("f.tsv", pair + ("\n" + body)).front().first, split(pair, '\t').front()) << pair;
  }
  const std::string ambiguous = "Phrase\tSpanish\n" + body;
  EXPECT_THAT([&] { pairs_in("f.tsv", ambiguous); }, is_refused_with("1 \"Phrase\", 2 \"Spanish\", may be a header"));
  EXPECT_EQ(pairs_in("f.tsv", ambiguous, {.header = true, .is_header_given = true}).size(), 2);
  EXPECT_EQ(pairs_in("f.tsv", ambiguous, {.header = false, .is_header_given = true}).size(), 3);
}

TEST(Tables, PassOverColumnsThatAreNotText) {
  for (const char* other :
       {"1.25", "-3e-4", "doc0.s1", "9f86d081884c", "https://example.org/a", "2026-01-02 10:00", "news"}) {
    std::string bytes;
    for (int i = 0; i < 6; ++i) bytes += fmt::format("{0}\tI run {1}.\t{0}\tCorro {1}.\n", other, i);
    EXPECT_EQ(pairs_in("f.tsv", bytes).front(), Pairs::value_type("I run 0.", "Corro 0.")) << other;
    if (other != std::string("news")) {
      EXPECT_EQ(pairs_in("f.tsv", "Origin\tQuery\tKind\tReply\n" + bytes).size(), 6) << other;
    }
  }
  EXPECT_THAT([] { pairs_in("f.tsv", "I run.\tCorro.\tJe cours.\n"); },
              is_refused_with("3 columns of text; its first row is 1 \"I run.\""));
  EXPECT_THAT([] { pairs_in("f.tsv", "7\tI run.\n"); }, is_refused_with("1 column of text"));
  EXPECT_EQ(pairs_in("f.tsv", "Note\tes\ten\nA note.\tCorro.\tI run.\n"), Pairs({{"Corro.", "I run."}}));
}

TEST(Json, JoinsListsAndStreamsArrays) {
  EXPECT_EQ(pairs_in("f.jsonl", R"({"summary": ["S one.", "S two."], "url": "http://a.b", "document": ["D."]})"),
            Pairs({{"D.", "S one. S two."}}));
  EXPECT_EQ(pairs_in("f.jsonl", R"({"pair": ["a", "b"]})", {.columns = "pair.2,pair.1"}), Pairs({{"b", "a"}}));
  EXPECT_EQ(pairs_in("f.json", R"([["a", "b"], ["c", "d"]])"), Pairs({{"a", "b"}, {"c", "d"}}));
  EXPECT_EQ(pairs_in("f.jsonl", R"([["a", "b"], ["c", "d"]])"), Pairs({{"a b", "c d"}}));
  std::string large = "[";
  for (int i = 0; i < 6000; ++i) large += fmt::format(R"({{"src": "{}", "tgt": "b"}},)", std::string(1000, 'a'));
  EXPECT_THAT([&] { pairs_in("f.json", large); }, is_refused_with("the array is truncated"));
  large.back() = ']';
  EXPECT_EQ(pairs_in("f.json", large).size(), 6000);
}

TEST(Xml, LeavesOutFormattingCodesAndAlternatives) {
  EXPECT_EQ(pairs_in("f.tmx", R"(<!DOCTYPE tmx SYSTEM "tmx14.dtd"><tmx><header srclang="en-US"/><body><tu><prop>x</prop>
    <tuv xml:lang="DE-de"><seg>A <ph>&lt;br/></ph><hi>&amp;</hi> B</seg></tuv>
    <tuv xml:lang="en"><seg><bpt i="1">&lt;b></bpt>a<ept i="1">&lt;/b></ept> <![CDATA[& b]]></seg></tuv></tu></body></tmx>)"),
            Pairs({{"a & b", "A & B"}}));
  EXPECT_EQ(pairs_in("f.xlf", R"(<xliff xmlns="urn:oasis:names:tc:xliff:document:1.2"><file><body><group><trans-unit>
    <source>a <g id="1">b</g><x id="2"/></source><target>A <g id="1">B</g></target>
    <alt-trans><target>other</target></alt-trans></trans-unit></group></body></file></xliff>)"),
            Pairs({{"a b", "A B"}}));
  EXPECT_EQ(
      pairs_in(
          "f",
          R"(<?xml version="1.0"?><!-- <a> --><xliff version="2.0"><file><unit><originalData><data>x</data></originalData>
    <segment><source><pc id="1">a</pc></source><target>A<ph id="2"/></target></segment></unit></file></xliff>)"),
      Pairs({{"a", "A"}}));
}

TEST(Xml, RejectsEntitiesAndDeepNesting) {
  const Scratch scratch;
  const std::string unit =
      R"(<tmx><tu><tuv lang="en"><seg>&e;</seg></tuv><tuv lang="de"><seg>b</seg></tuv></tu></tmx>)";
  const std::string file = scratch.file("own", "<!ENTITY e 'text'>");
  for (const std::string& entity : Strings{"'text'", "SYSTEM '" + scratch.file("plain", "text") + "'"}) {
    EXPECT_THAT([&] { pairs_in("f.tmx", "<!DOCTYPE tmx [<!ENTITY e " + entity + ">]>" + unit); },
                is_refused_with("declares XML entities"));
  }
  EXPECT_THAT([&] { pairs_in("f.tmx", "<!DOCTYPE tmx SYSTEM '" + file + "'>" + unit); },
              is_refused_with("the entity &e;"));
  std::string deep = "<tmx><tu>";
  for (int i = 0; i < 100'000; ++i) deep += "<hi>";
  EXPECT_THAT([&] { pairs_in("f.tmx", deep); }, is_refused_with("is not valid XML"));
}

TEST(Sgml, GivesItsSegments) {
  const Scratch scratch;
  EXPECT_THAT(read_lines(scratch.file(
                  "f", "<refset>\n<doc>\n<seg id=\"1\">A & B < C &amp;lt;</seg><seg id=2>two\nlines</seg>\n</doc>")),
              ElementsAre("A & B < C &lt;", "two lines"));
  EXPECT_THAT([&] { read_lines(scratch.file("g", "<refset>\n<seg>a\n<seg>b</seg>")); },
              is_refused_with("line 2 opens a <seg>"));
}

TEST(Tables, FindNamedColumnsUnderATitle) {
  EXPECT_EQ(pairs_in("f.CSV", "Export, 2026\n\nId; Title ;TEXT\n1;b;a\n", {.columns = "text,title"}),
            Pairs({{"a", "b"}}));
  EXPECT_THAT([] { pairs_in("f.csv", "x,y\na,b\n", {.columns = "text,title"}); },
              is_refused_with("no columns text and title"));
}

TEST(Tables, RefuseARowThatASeparatorHasShifted) {
  const std::string bytes = "one,uno\nyes, please,sí\ntwo,dos\n";
  EXPECT_THAT([&] { pairs_in("f.csv", bytes); }, is_refused_with("line 2 has 3 cells"));
  EXPECT_THAT([] { pairs_in("f.csv", "one,uno\n\"two,dos\nthree,tres\n"); },
              is_refused_with("line 2 opens a quoted cell"));
}

TEST(JsonLines, ReachNestedKeysAndRefuseEndlessNesting) {
  const std::string row = R"({"id": 1, "translation": {"EN": "a\u00f1", "es": "b"}})";
  EXPECT_EQ(pairs_in("f.jsonl", row, {.columns = "translation.en,translation.es"}), Pairs({{"añ", "b"}}));
  EXPECT_EQ(pairs_in("f.jsonl", R"({"text": "a", "title": "b", "kind": "c"})"), Pairs({{"a", "b"}}));
  EXPECT_EQ(pairs_in("f.jsonl", row), Pairs({{"añ", "b"}}));
  EXPECT_THAT([] { pairs_in("f.jsonl", std::string(100000, '[')); }, is_refused_with("nested"));
}

}  // namespace
}  // namespace convoy
