// Four passes. The first cleans the input into a scratch file, since it may be a pipe. The second holds out pairs of
// the first input. The third filters the rest and learns the vocabulary. The fourth tokenises them into shards.
#include "sharding/prepare.h"

#include <charconv>
#include <future>
#include <unordered_set>

#include "base/errors.h"
#include "base/hash.h"
#include "base/log.h"
#include "base/parallel.h"
#include "base/progress_bar.h"
#include "base/random.h"
#include "base/strings.h"
#include "sharding/corpus.h"
#include "sharding/shard_dealer.h"
#include "sharding/spool.h"
#include "sharding/summary.h"
#include "text/codec_learner.h"
#include "text/unicode.h"

namespace convoy {
namespace {

constexpr double kMaxWeight = 100;

std::vector<double> parse_weights(const std::string& list, size_t inputs) {
  if (list.empty()) return std::vector<double>(inputs, 1.0);
  std::vector<double> weights;
  for (const std::string_view item : split(list, ',')) {
    const std::string text = clean(item);
    double& weight = weights.emplace_back();
    const bool parsed =
        std::from_chars(text.data(), text.data() + text.size(), weight).ptr == text.data() + text.size();
    if (!parsed || !(weight > 0 && weight <= kMaxWeight)) {
      refuse("--weights takes numbers above 0 and up to {}, not {}", kMaxWeight, excerpt(item));
    }
  }
  if (weights.size() != inputs) {
    refuse("--weights has {} numbers for {} --train inputs; give one for each", weights.size(), inputs);
  }
  return weights;
}

// Counts that divide well, so that ranks own equal shares.
int shards_for(int64_t pairs) {
  int shards = 12;
  for (const int64_t more_from : {20'000, 200'000, 1'000'000, 4'000'000, 16'000'000}) {
    shards *= pairs >= more_from ? 2 : 1;
  }
  return shards;
}

std::vector<TextPair> read_block(PairReader& reader) {
  std::vector<TextPair> block;
  size_t bytes = 0;
  for (TextPair pair; bytes < (4U << 20) && block.size() < 16384 && reader.next(pair);) {
    bytes += pair.source.size() + pair.target.size();
    block.push_back(std::move(pair));
  }
  return block;
}

HoldOutSettings without_given_sets(const PrepareSettings& settings) {
  HoldOutSettings hold_out = settings.hold_out;
  if (!settings.valid.empty()) hold_out.valid_share = 0;
  if (!settings.valid.empty() || !settings.test.empty()) hold_out.test_share = 0;
  return hold_out;
}

class Preparation {
 public:
  Preparation(const PrepareSettings& settings, std::optional<Codec> codec)
      : settings_(settings),
        codec_(std::move(codec)),
        cleaning_(codec_ ? codec_->settings().cleaning : settings.codec.cleaning),
        weights_(parse_weights(settings.weights, settings.train.size())),
        writer_(settings.out, kCorpusFormat),
        spool_(writer_.scratch_folder()),
        hold_out_(without_given_sets(settings)) {}

  std::string run(const std::string& recipe) {
    for (const auto& [name, inputs] : {std::pair{"valid", &settings_.valid}, {"test", &settings_.test}}) {
      for (size_t i = 0; i < inputs->size(); ++i) {
        read_held_out((*inputs)[i], i == 0 ? name : fmt::format("{}-{}", name, i + 1));
      }
    }
    spool_training_pairs();
    hold_out_pairs();
    const Codec codec = select_and_learn();
    Json manifest = write_shards(codec);
    writer_.add(codec.files());
    writer_.add(kRecipeFile, recipe);
    write_held_out(codec, manifest);
    PrepareSettings saved = settings_;
    saved.codec = codec.settings();
    manifest["settings"] = Options::of(saved).saved_values();
    writer_.commit(manifest);
    return summary_.text(codec, manifest);
  }

 private:
  // Calls keep(pair) for each cleaned pair that has both sides. Reading overlaps with cleaning.
  void read_cleaned(const Strings& files, Tally& tally, const std::function<void(TextPair&)>& keep) {
    const auto reader = open_pairs(files, settings_.input);
    std::optional<TextPair> first_pair;
    ProgressBar bar("Reading");
    for (std::vector<TextPair> block = read_block(*reader); !block.empty();) {
      bar.show(reader->fraction_read());
      auto following = std::async(std::launch::async, read_block, std::ref(*reader));
      std::vector<uint8_t> is_invalid(block.size());
      parallel_for(block.size(), [&](size_t i, int /*thread*/) {
        is_invalid[i] = static_cast<uint8_t>(settings_.input.skip_invalid_lines &&
                                             !(is_utf8(block[i].source) && is_utf8(block[i].target)));
        block[i].source = clean(block[i].source, cleaning_);
        block[i].target = clean(block[i].target, cleaning_);
      });
      for (size_t i = 0; i < block.size(); ++i) {
        if (!tally.admit(block[i], is_invalid[i] == 0, files.front())) continue;
        if (!first_pair) first_pair = block[i];
        keep(block[i]);
      }
      block = following.get();
    }
    if (!first_pair) refuse("{} has no pair with text on both sides", join(files, " with "));
    summary_.add_input(join(files, " with "), reader->describe(), *first_pair);
  }

  void read_held_out(const Strings& files, const std::string& set) {
    read_cleaned(files, summary_.tallies[set], [&](TextPair& pair) {
      hold_out_.add_given(pair);
      held_out_[set].push_back(std::move(pair));
    });
  }

  void spool_training_pairs() {
    for (const Strings& files : settings_.train) {
      read_cleaned(files, summary_.tallies["train"], [&](const TextPair& pair) {
        if (input_ends_.empty()) hold_out_.observe(pair, spool_.size());
        spool_.add(pair);
      });
      input_ends_.push_back(spool_.size());
    }
  }

  void hold_out_pairs() {
    is_held_out_.resize(spool_.size());
    if (!hold_out_.decide()) return;
    spool_.scan(input_ends_.front(), [&](const TextPair& pair, int64_t index) {
      const char* set = hold_out_.take(pair, index);
      is_held_out_[index] = set != nullptr;
      if (set != nullptr) held_out_[set].push_back(pair);
    });
  }

  size_t input_of(int64_t index) const { return std::ranges::upper_bound(input_ends_, index) - input_ends_.begin(); }
  const std::string& file_of(int64_t index) const { return settings_.train[input_of(index)].front(); }

  Codec select_and_learn() {
    std::unordered_set<uint64_t> given_sources, shared_sources;
    for (const auto& set : held_out_) {
      for (const TextPair& pair : set.second) given_sources.insert(hash_of(pair.source));
    }
    PairFilter filter(settings_.filters);
    CodecLearner learner(settings_.codec, settings_.vocab_size, settings_.sentencepiece_model, spool_.text_bytes());
    spool_.replay("Selecting", [&](std::vector<TextPair>& block, int64_t first) {
      std::vector<TextPair> kept;
      for (int64_t index = first; TextPair& pair : block) {
        int copies = 0;
        const char* reason = is_held_out_[index]        ? nullptr
                             : hold_out_.overlaps(pair) ? "overlapping a held-out set"
                                                        : filter.reason_to_drop(pair);
        if (reason != nullptr) {
          summary_.tallies["train"].drop(reason, pair, file_of(index));
        } else if (!is_held_out_[index]) {
          // A weight of 2.3 gives each pair twice, and three in ten a third time.
          copies = static_cast<int>(weights_[input_of(index)] + Random{static_cast<uint64_t>(index)}.uniform());
          if (given_sources.contains(hash_of(pair.source))) shared_sources.insert(hash_of(pair.source));
          if (copies > 0) kept.push_back(std::move(pair));
        }
        copies_.push_back(static_cast<uint8_t>(copies));
        training_pairs_ += copies;
        ++index;
      }
      if (!codec_) learner.observe(kept);
    });
    for (const auto& [set, pairs] : held_out_) {
      const auto is_shared = [&](const TextPair& pair) { return shared_sources.contains(hash_of(pair.source)); };
      summary_.shared_sources[set] = std::ranges::count_if(pairs, is_shared);
    }
    check_enough_remains(training_pairs_);
    return codec_ ? *codec_ : learner.finish(training_pairs_);
  }

  void check_enough_remains(int64_t pairs) {
    for (const auto& [set, tally] : summary_.tallies) {
      if (tally.dropped_share() > settings_.filters.max_dropped) {
        refuse(
            "most of the {} pairs would be dropped: {}. Check the input, the held-out sets and the filters, or raise "
            "--max-dropped",
            set, join(tally.describe_drops(), "; "));
      }
    }
    if (pairs == 0) refuse("no pair of {} is left to train on", settings_.train.front().front());
  }

  Json write_shards(const Codec& codec) {
    ShardDealer dealer(writer_, settings_.shards > 0 ? settings_.shards : shards_for(training_pairs_));
    digest_.add(codec.digest());
    spool_.replay("Tokenising", [&](const std::vector<TextPair>& block, int64_t first) {
      std::vector<EncodedPair> encoded(block.size());
      parallel_for(block.size(), [&](size_t i, int /*thread*/) {
        if (copies_[first + i] > 0) encoded[i] = codec.encode_pair(block[i].source, block[i].target);
      });
      for (size_t i = 0; i < block.size(); ++i) {
        if (std::max(encoded[i].source.size(), encoded[i].target.size()) >= kMaxTokens) {
          summary_.tallies["train"].drop("over 4,095 tokens", block[i], file_of(first + static_cast<int64_t>(i)));
          continue;
        }
        for (int copy = 0; copy < copies_[first + i]; ++copy) {
          dealer.deal(encoded[i], hash_of(block[i].target));
          summary_.observe("train", encoded[i], codec);
          digest_.add(bytes_of<Token>(encoded[i].source));
          digest_.add(bytes_of<Token>(encoded[i].target));
        }
      }
    });
    check_enough_remains(dealer.pairs());
    return dealer.finish();
  }

  void write_held_out(const Codec& codec, Json& manifest) {
    manifest["pairs"].update({{"valid", 0}, {"test", 0}});
    for (const auto& [set, pairs] : held_out_) {
      std::string text;
      for (const TextPair& pair : pairs) {
        text += fmt::format("{}\t{}\n", pair.source, pair.target);
        summary_.observe(set, codec.encode_pair(pair.source, pair.target), codec);
      }
      writer_.add(held_out_file(set), text);
      digest_.add(set + text);
      manifest["pairs"][set] = pairs.size();
    }
    manifest["digest"] = digest_.finish();
  }

  const PrepareSettings& settings_;
  std::optional<Codec> codec_;
  CleaningSettings cleaning_;
  std::vector<double> weights_;
  FolderWriter writer_;
  Spool spool_;
  HoldOut hold_out_;
  std::map<std::string, std::vector<TextPair>> held_out_;
  std::vector<int64_t> input_ends_;  // in the spool
  std::vector<bool> is_held_out_;
  std::vector<uint8_t> copies_;  // of each spooled pair, in training
  int64_t training_pairs_ = 0;
  Digest digest_;
  Summary summary_;
};

}  // namespace

void PrepareSettings::declare(Options& options) {
  options.group("Input and output");
  options.add("train", train, "A file of pairs (TSV, CSV, JSON, TMX, XLIFF) or two parallel files; may be repeated")
      .required()
      .unsaved();
  options.add("valid", valid, "The same, for validation; if repeated, the first decides").unsaved();
  options.add("test", test, "The same, for testing; may be repeated").unsaved();
  options.add("weights", weights, "How often an epoch uses each --train input, as 1,0.5");
  input.declare(options);
  options.add("out", out, "The new corpus's folder").required().unsaved();
  options.add("shards", shards, "Files to divide the pairs among; 0 picks 12 to 384").at_most(768);
  options.add("threads", threads, "CPU threads; 0 takes all the cores, up to OMP_NUM_THREADS").at_most(1024).unsaved();
  options.group("Holding out");
  hold_out.declare(options);
  options.group("Filters, for training pairs only");
  filters.declare(options);
  options.group("Text");
  codec.declare(options);
  options
      .add("vocab-size", vocab_size,
           "Tokens, specials included; 0 picks 50,000 words, or 8,000 subwords (32,000 from 500,000 pairs)")
      .at_most(2'000'000);
  options.add("sentencepiece-model", sentencepiece_model, "Use this model for both sides instead of training one")
      .single_file()
      .unsaved();
}

std::string prepare_corpus(const PrepareSettings& settings, const std::string& recipe,
                           const std::optional<Codec>& codec) {
  if (settings.threads > 0) set_thread_count(settings.threads);
  if (!codec) CodecLearner::check(settings.codec, settings.vocab_size, settings.sentencepiece_model);
  return Preparation(settings, codec).run(recipe);
}

}  // namespace convoy
