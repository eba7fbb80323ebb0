#include <numeric>

#include "base/log.h"
#include "base/strings.h"
#include "cli/inference.h"
#include "cli/output.h"
#include "search/assessment.h"
#include "sharding/shard.h"

namespace convoy {
namespace {

class Discriminate final : public InferenceCommand {
 public:
  Discriminate() : InferenceCommand("discriminate", "Train a small reranker to tell real targets from a model's own") {
    options.add("corpus", corpus_path_, "The model's corpus").required();
    options.add("out", out_, "The new file, for --rerank").required();
    options.add("pairs", pairs_, "The most training pairs to learn from").at_least(1);
    declare_search();
  }

  ExitStatus run(const World& world) override {
    options.reject_unused_flags({"n-best", "minimum-risk", "rerank"},
                                "on discriminate, which learns from the whole beam");
    if (fs::exists(out_)) refuse_to_overwrite(out_);
    check_output_file(out_);
    const Corpus corpus(corpus_path_);
    const std::vector<TextPair> valid = corpus.held_out("valid");
    load_models(world);
    check_corpus(corpus);
    Discriminator discriminator(examples_from(corpus), model().codec());
    choose_weight(discriminator, valid);
    discriminator.save(out_);
    return kDone;
  }

 private:
  std::vector<Discriminator::Example> examples_from(const Corpus& corpus) const {
    std::vector<EncodedPair> pairs;
    for (int shard = 0; shard < corpus.shards(); ++shard) {
      std::ranges::move(ShardReader(corpus, shard).read(0, pairs_ - std::ssize(pairs)), std::back_inserter(pairs));
    }
    log::info("Generating for {} training sources", with_commas(std::ssize(pairs)));
    std::vector<int64_t> keys(pairs.size());
    std::iota(keys.begin(), keys.end(), 0);
    std::vector<Discriminator::Example> examples;
    for (size_t i = 0; Hypotheses& generated : translator().search(pairs, keys)) {
      if (!generated.empty()) examples.push_back({pairs[i], std::move(generated)});
      ++i;
    }
    return examples;
  }

  // By ROUGE-L on the validation set. A weight of 0, which changes nothing, wins if the discriminator does not help.
  void choose_weight(Discriminator& discriminator, const std::vector<TextPair>& valid) const {
    const std::vector<Hypotheses> found = translator().translate(sources_of(valid));
    std::pair best{-1.0, 0.0};
    for (const double weight : {0.0, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0}) {
      discriminator.weight = weight;
      std::vector<Hypotheses> reranked = found;
      for (size_t i = 0; i < valid.size(); ++i) {
        discriminator.rerank(model().codec().encode_pair(valid[i].source, ""), reranked[i]);
      }
      const double score = score_against_targets(best_texts(reranked), valid, {}).values().at("rougeL");
      log::info("Weight {}: ROUGE-L {:.2f}", weight, score);
      if (score > best.first) best = {score, weight};
    }
    discriminator.weight = best.second;
    print_output("{} reranks with a weight of {}, for ROUGE-L {:.2f} on the validation set.\n", out_, best.second,
                 best.first);
  }

  std::string corpus_path_, out_;
  int64_t pairs_ = 20000;
};

}  // namespace

std::unique_ptr<Command> make_discriminate_command() { return std::make_unique<Discriminate>(); }

}  // namespace convoy
