// Feeds libFuzzer's inputs to each parser that Convoy has of its own. A parser may refuse its input, and nothing else.
// tests/fuzz/run.sh builds and runs this.
#include <unistd.h>

#include "base/errors.h"
#include "base/files.h"
#include "base/log.h"
#include "metrics/bleu.h"
#include "text/cleaning.h"
#include "text/pair_reader.h"
#include "text/sentences.h"
#include "text/side_reader.h"
#include "text/stemmer.h"
#include "text/unicode.h"
#include "text/word_vectors.h"

namespace convoy {
namespace {

void read_all_pairs(const std::string& path, const InputSettings& settings) {
  const auto reader = open_pairs({path}, settings);
  for (TextPair pair; reader->next(pair);) {
    const std::string cleaned = clean(pair.source);
    if (!is_utf8(cleaned) || cleaned.find_first_of("\t\r\n") != std::string::npos) {
      fail("cleaning let a bad character through");
    }
    count_bleu(pair.source, {stemmed(pair.target)}, "13a");
    for (const std::string& sentence : split_sentences(clean(pair.source + " " + pair.target))) {
      has_translatable_text(sentence);
    }
  }
}

// The first byte picks the parser and its settings.
void parse(uint8_t choice, std::string_view bytes) {
  static const std::string path = fs::temp_directory_path() / fmt::format("convoy-fuzz-{}", getpid());
  static const auto vocabulary = load_word_tokenizer("a\nb\n");
  File(path, "w").write(bytes);
  if (choice % 10 == 9) {
    read_scored_texts(path, "", TextRole::kReferences);
    return;
  }
  if (choice % 5 == 4) {
    read_word_vectors(path, *vocabulary, 2, /*lowercase=*/true, [](int) { return ""; });
    return;
  }
  read_all_pairs(path, {.columns = std::array{"", "a,b", "3,1", "a.b,2"}.at(choice / 5 % 4),
                        .format = std::array{"auto", "tsv", "csv", "jsonl"}.at(choice % 5),
                        .encoding = std::array{"", "", "", "utf-16", "cp1252"}.at(choice / 20 % 5),
                        .delimiter = choice >= 240 ? "|||" : "",
                        .skip_invalid_lines = choice >= 100});
}

}  // namespace
}  // namespace convoy

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  convoy::log::mute();
  try {
    if (size > 0) convoy::parse(data[0], {reinterpret_cast<const char*>(data) + 1, size - 1});
  } catch (const convoy::InputError&) {
    return 0;
  }
  return 0;
}
