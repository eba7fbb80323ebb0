#include "sharding/prepare.h"

#include "checkpoints/lookup.h"
#include "cli/command.h"
#include "cli/output.h"
#include "cli/recipes.h"
#include "sharding/corpus.h"

namespace convoy {
namespace {

class Prepare final : public Command {
 public:
  Prepare() : Command("prepare", "Turn files of text pairs into a tokenised corpus") {
    declare_recipe();
    settings_.declare(options);
    options
        .add("tokenizer-from", tokenizer_from_,
             "Use this model's or corpus's cleaning and tokenizer instead of the options above")
        .single_file()
        .unsaved();
  }

  ExitStatus run(const World& /*world*/) override {
    reject_unused_flags();
    settings_.input.is_header_given = options.get_origin("header") != Origin::kDefault;
    std::optional<Codec> codec;
    if (StoredFolder::is_kind(tokenizer_from_, kCorpusFormat) && !tokenizer_from_.empty()) {
      codec = Corpus(tokenizer_from_).codec();
    } else if (!tokenizer_from_.empty()) {
      codec.emplace(find_model(tokenizer_from_).read_all_named(Codec::kFilePrefix));
    }
    print_output("{}", prepare_corpus(settings_, recipe_as_toml(recipe), codec));
    return kDone;
  }

 private:
  void reject_unused_flags() const {
    if (!tokenizer_from_.empty()) {
      options.reject_unused_flags({"lowercase", "punctuation", "delete-digits", "tokenizer", "joint-vocab", "stem",
                                   "vocab-size", "sentencepiece-model"},
                                  "with --tokenizer-from, which gives the cleaning and the tokenizer");
    }
    if (!settings_.sentencepiece_model.empty()) {
      options.reject_unused_flags({"vocab-size", "joint-vocab"}, "with --sentencepiece-model");
    }
    // A fraction of 0 agrees with what happens.
    if (!settings_.valid.empty()) {
      options.reject_unused_flags({"held-out-limit", "split-by"}, "with --valid");
      if (settings_.hold_out.valid_share > 0) options.reject_unused_flags({"valid-share"}, "with --valid");
    }
    if (settings_.valid.size() + settings_.test.size() > 0 && settings_.hold_out.test_share > 0) {
      options.reject_unused_flags({"test-share"}, "with --valid or --test");
    }
    const auto is_parallel = [](const FileSets& inputs) {
      return std::ranges::all_of(inputs, [](const Strings& files) { return files.size() == 2; });
    };
    if (is_parallel(settings_.train) && is_parallel(settings_.valid) && is_parallel(settings_.test)) {
      options.reject_unused_flags({"columns", "delimiter", "header"}, "on parallel files");
    }
  }

  PrepareSettings settings_;
  std::string tokenizer_from_;
};

}  // namespace

std::unique_ptr<Command> make_prepare_command() { return std::make_unique<Prepare>(); }

}  // namespace convoy
