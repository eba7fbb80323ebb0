#include "cli/inference.h"

#include <algorithm>

#include "base/serializer.h"
#include "checkpoints/lookup.h"

namespace convoy {

InferenceCommand::InferenceCommand(std::string command_name, std::string one_line)
    : Command(std::move(command_name), std::move(one_line)) {
  options.add("MODEL", paths_, "A run (its best checkpoint) or one checkpoint; several make an ensemble").positional();
  declare_recipe();
}

void InferenceCommand::declare_search() {
  options.group("Search");
  search_.declare(options);
  options.add("n-best", n_best_, "Outputs for each sentence").at_least(1).at_most(kMaxBeamSize);
  options
      .add("minimum-risk", minimum_risk_, "MBR decoding: choose the candidate most like the others by this similarity")
      .one_of({"none", "chrf", "white"});
  options.add("rerank", rerank_, "Rerank the candidates with this file from convoy discriminate").single_file();
  hardware_.declare(options);
}

void InferenceCommand::resolve_search() {
  options.assign(get_option_values(Serializer::read<SearchSettings>(manifest_.at("search"))),
                 {Origin::kModel, paths_.front()});
  search_.resolve_length_limits(options);
  const bool chooses = minimum_risk_ != "none" || !rerank_.empty();
  if (search_.sample) {
    options.reject_unused_flags({"coverage-penalty"}, "with --sample");
    // Without a choice to make among them, more samples than are shown would be wasted.
    if (!chooses && search_.beam != n_best_) {
      options.reject_unused_flags({"beam"}, "with --sample; --n-best is the number of samples");
    }
    if (!chooses) search_.beam = n_best_;
  } else {
    options.reject_unused_flags({"temperature", "top-k", "top-p", "seed"}, "without --sample");
  }
  if (options.get_origin("beam") == Origin::kFlag && n_best_ > search_.beam) {
    refuse("--n-best {} needs a --beam of at least that, not {}", n_best_, search_.beam);
  }
  search_.beam = std::max(search_.beam, n_best_);
  if (search_.beam == 1) options.reject_unused_flags({"minimum-risk", "rerank"}, "with one candidate; raise --beam");
}

void InferenceCommand::load_models(const World& world) {
  // Rank 0 chooses, since the best checkpoint of a live run can change.
  std::vector<StoredFolder> checkpoints;
  for (const std::string& path : paths_) {
    if (world.leads()) checkpoints.push_back(find_model(path));
    const std::string chosen = world.broadcast(world.leads() ? checkpoints.back().path() : "");
    if (!world.leads()) checkpoints.push_back(find_model(chosen));
  }
  manifest_ = checkpoints.front().manifest();
  resolve_search();

  const Workplace& place = workplace_.emplace(world, hardware_);
  Ensemble ensemble;
  for (const StoredFolder& checkpoint : checkpoints) {
    ensemble.push_back(&models_.emplace_back(checkpoint, place.hardware));
  }
  place.check_kernels(world, ensemble);
  translator_.emplace(ensemble, search_,
                      CandidateSettings{n_best_, std::bind_front(&InferenceCommand::rerank_candidates, this)});
  if (!rerank_.empty()) discriminator_.emplace(rerank_, model().codec());
}

void InferenceCommand::check_corpus(const Corpus& corpus) const {
  if (corpus.codec().digest() == model().codec().digest()) return;
  refuse("{} is not the corpus of {}: their tokenizers differ. Give that corpus, or prepare one with --tokenizer-from",
         corpus.folder().path().string(), paths_.front());
}

void InferenceCommand::rerank_candidates(const std::string& source, Hypotheses& candidates) const {
  if (discriminator_ && candidates.size() > 1) {
    discriminator_->rerank(model().codec().encode_pair(source, ""), candidates);
  }
  if (minimum_risk_ != "none") apply_mbr(candidates, minimum_risk_, search_.sample);
}

Json describe(const Hypotheses& hypotheses, int count) {
  Json list = Json::array();
  for (const Hypothesis& hypothesis : std::span(hypotheses).first(std::min<size_t>(count, hypotheses.size()))) {
    list.push_back({{"text", hypothesis.text},
                    {"score", hypothesis.score},
                    {"log_probability", hypothesis.log_probability},
                    {"probability", std::exp(hypothesis.log_probability)}});
  }
  return list;
}

}  // namespace convoy
