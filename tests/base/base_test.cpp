#include <sys/resource.h>

#include <csignal>

#include "base/hdf5.h"
#include "base/manifest.h"
#include "base/options.h"
#include "base/random.h"
#include "base/strings.h"
#include "support/scratch.h"

namespace convoy {
namespace {

using testing::ElementsAre;

constexpr FolderFormat kFormat{.kind = "thing", .version = 2};

struct Example {
  int tokens = 100, sentences = 0;
  double rate = 0.5;
  std::string mode = "a";

  void declare(Options& options) {
    options.add("tokens", tokens, "").instead_of("sentences");
    options.add("sentences", sentences, "").instead_of("tokens");
    options.add("rate", rate, "").at_most(1);
    options.add("mode", mode, "").one_of({"a", "b"}).unsaved();
  }
};

TEST(Options, AStrongerOriginWinsInAnyOrderAndReplacesARival) {
  Example example;
  Options options = Options::of(example);
  options.assign({{"rate", 0.25}, {"sentences", 8}}, {});
  options.assign({{"rate", 1}, {"mode", "b"}, {"tokens", 7}}, {Origin::kRun, "run"});
  options.assign({{"mode", "a"}}, {Origin::kRecipe, "recipe"});
  EXPECT_EQ(options.at("mode").describe(), "--mode b (from run)");
  EXPECT_NO_THROW(options.reject_unused_flags({"mode"}, "here"));
  EXPECT_THAT([&] { options.reject_unused_flags({"rate"}, "here"); }, is_refused_with("--rate has no effect here"));
  EXPECT_EQ(options.saved_values(), Json({{"tokens", 0}, {"sentences", 8}, {"rate", 0.25}}));
  EXPECT_EQ(example.mode, "b");
}

TEST(Options, AnErrorNamesThePlaceAndTheRemedy) {
  Example example;
  Options options = Options::of(example);
  EXPECT_THAT([&] { options.assign({{"tokenz", 1}}, {Origin::kRecipeFile, "r.toml"}); },
              is_refused_with("r.toml has the unknown key \"tokenz\"; did you mean tokens?"));
  EXPECT_THAT([&] { options.assign({{"tokens", 1.5}}, {}); }, is_refused_with("--tokens must be a whole number"));
  EXPECT_THAT([&] { options.assign({{"tokens", 1LL << 40}}, {}); }, is_refused_with("at most"));
  EXPECT_THAT([&] { options.assign({{"rate", -1}}, {}); }, is_refused_with("at least 0"));
  EXPECT_THAT([&] { options.assign({{"mode", "c"}}, {}); }, is_refused_with("one of a, b"));
  EXPECT_THAT([&] { options.assign({{"tokens", 1}, {"sentences", 1}}, {}); }, is_refused_with("exclude each other"));
}

TEST(StoredFolder, AppearsOnlyWhenCommitted) {
  const Scratch scratch;
  {
    FolderWriter abandoned(scratch / "thing", kFormat);
    abandoned.add("a", "one");
  }
  EXPECT_TRUE(fs::is_empty(scratch / ""));
  FolderWriter writer(scratch / "thing/", kFormat);
  writer.add("a", "one");
  writer.commit({{"note", 7}});
  const StoredFolder folder(scratch / "thing", kFormat);
  EXPECT_EQ(folder.read("a"), "one");
  EXPECT_EQ(folder.manifest().at("note"), 7);
  EXPECT_THAT([&] { FolderWriter(scratch / "thing", kFormat); }, is_refused_with("already exists"));
}

TEST(StoredFolder, NoticesChangesAndNewerFormats) {
  const Scratch scratch;
  FolderWriter writer(scratch / "thing", kFormat);
  writer.add("a", "one");
  writer.commit({{"note", 7}});
  EXPECT_THAT([&] { StoredFolder(scratch / "thing", {"thing", 1}); }, is_refused_with("upgrade Convoy"));
  scratch.file("thing/a", "two");
  EXPECT_THAT([&] { StoredFolder(scratch / "thing", kFormat).read("a"); }, is_refused_with("thing/a is damaged"));
  scratch.file("thing/manifest.json",
               replace_all(read_file(scratch / "thing/manifest.json"), "\"note\": 7", "\"note\": 8"));
  EXPECT_THAT([&] { StoredFolder(scratch / "thing", kFormat); }, is_refused_with("manifest.json is damaged"));
}

TEST(Hdf5, ReadsPartOfAnArrayAsAnotherType) {
  const Scratch scratch;
  Hdf5Writer file(scratch / "a.h5");
  file.add<uint16_t>("side/tokens", std::vector<uint16_t>{5, 65535, 7, 8});
  file.finish().get();
  EXPECT_THAT(Hdf5Reader(scratch / "a.h5").read<int32_t>("side/tokens", 1, 2), ElementsAre(65535, 7));
}

// Writes and reads back arrays, small and large, under a limit on files' sizes. Exits as the program would.
[[noreturn]] void write_under_quota(const fs::path& path, rlim_t bytes) {
  std::signal(SIGXFSZ, SIG_IGN);
  const rlimit quota{bytes, bytes};
  setrlimit(RLIMIT_FSIZE, &quota);
  const auto values_of = [](int array) { return std::vector<int32_t>(array % 10 == 9 ? 20'000 : 100, array + 1); };
  try {
    Hdf5Writer file(path);
    for (int array = 0; array < 25; ++array) file.add<int32_t>(std::to_string(array), values_of(array));
    file.finish().get();
  } catch (const std::runtime_error& error) {
    std::_Exit(error.what() == "cannot write " + path.string() + ": File too large" ? kFailed : 99);
  }
  for (int array = 0; array < 25; ++array) {
    if (Hdf5Reader(path).read<int32_t>(std::to_string(array)) != values_of(array)) std::_Exit(99);
  }
  std::_Exit(kDone);
}

TEST(Hdf5, NamesTheCauseWhereverTheRoomRunsOut) {
  const Scratch scratch;
  ASSERT_EXIT(write_under_quota(scratch / "whole.h5", RLIM_INFINITY), testing::ExitedWithCode(kDone), "");
  const rlim_t size = fs::file_size(scratch / "whole.h5");
  for (rlim_t missing = 1; missing <= size; missing += 1 + std::min(missing, size - missing) / 4) {
    EXPECT_EXIT(write_under_quota(scratch / "cut.h5", size - missing), testing::ExitedWithCode(kFailed), "") << missing;
  }
}

TEST(Random, IsSplitMix64) {
  Random random{};  // the reference implementation's first outputs from a state of 0
  EXPECT_EQ(random.next(), 0xE220A8397B1DCDAF);
  EXPECT_EQ(random.next(), 0x6E789E6AA1B965F4);
}

TEST(Strings, CutBetweenCharacters) {
  EXPECT_EQ(cut_at_character("añb", 2), "a");
  EXPECT_EQ(excerpt("a\x1b[2Jb"), "\"a [2Jb\"");
  EXPECT_EQ(with_commas(1234567), "1,234,567");
}

}  // namespace
}  // namespace convoy
