#include <algorithm>

#include "base/arithmetic.h"
#include "base/progress_bar.h"
#include "base/serializer.h"
#include "checkpoints/lookup.h"
#include "cli/inference.h"
#include "cli/output.h"
#include "metrics/white.h"
#include "search/assessment.h"
#include "search/truncations.h"
#include "text/side_reader.h"

namespace convoy {
namespace {

void report_truncations(const std::vector<Hypotheses>& found, const std::string& context) {
  Truncations truncations;
  for (int64_t line = 1; const Hypotheses& hypotheses : found) truncations.add_hypotheses(hypotheses, 1, line++);
  truncations.report(context);
}

class Evaluate final : public InferenceCommand {
 public:
  Evaluate() : InferenceCommand("evaluate", "Score a model on a corpus's held-out set, or on plain files") {
    options.add("corpus", corpus_path_, "A folder that convoy prepare made").single_file();
    options.add("split", split_, "Its held-out set: valid, test, valid-2, ...").single_file();
    options.add("source", source_, "Instead of a corpus, a file with a source on each line").single_file();
    options.add("references", references_, "With --source, one or more files that pair with it");
    options.add("encoding", encoding_, "Of those files, if it is not UTF-8");
    options.add("json", json_, "Print JSON");
    options
        .add("details", details_,
             "Write each sentence's source, reference, n-best list and scores to this file, as JSON Lines")
        .single_file();
    options
        .add("round-trip", round_trip_,
             "Translate the outputs back with this model, and score that against the sources")
        .single_file();
    options.add("clean-references", clean_references_,
                "Clean the references as the model's corpus was; sacreBLEU then cannot reproduce the scores");
    scoring_.declare(options);
    declare_search();
  }

  ExitStatus run(const World& world) override {
    if (corpus_path_.empty() == source_.empty() || source_.empty() != references_.empty()) {
      refuse("give either --corpus, or --source with --references");
    }
    options.reject_unused_flags(source_.empty() ? Strings{"encoding", "clean-references"} : Strings{"split"},
                                source_.empty() ? "with --corpus" : "with --source");
    if (!details_.empty()) check_output_file(details_);
    const std::optional<Corpus> corpus = corpus_path_.empty() ? std::nullopt : std::optional(Corpus(corpus_path_));
    load_models(world);
    if (corpus) check_corpus(*corpus);
    read_pairs(corpus);
    resolve_scoring();
    if (!round_trip_.empty()) load_reverse_model();

    const std::vector<Hypotheses> found = translate_all();
    const Strings outputs = best_texts(found);
    const Scores scores(outputs, all_references_, scoring_);
    Json results = is_ensemble() ? Json::object() : loss_and_accuracy(model(), pairs_);
    results.update(scores.values());
    results["oracle_white"] = oracle_similarity(found);
    if (corpus) results["recited"] = corpus->recited_share(outputs);
    const Strings returned = reverse_model_ ? translate_back(outputs, results) : Strings{};
    results.update({{"sentences", pairs_.size()},
                    {"intervals", scores.intervals()},
                    {"signatures", get_signatures(scores, corpus.has_value())}});
    if (!details_.empty()) write_details(found, returned, scores.get_settings());
    print_scores(results, json_);
    return kDone;
  }

 private:
  // BLEU is tokenised as in the model's validations, and a model that writes no capitals is scored without case.
  void resolve_scoring() {
    Json values = {{"lowercase", model().codec().settings().cleaning.lowercase}};
    if (get_manifest().contains("train")) {
      values["tokenize"] = Serializer::read<TrainSettings>(get_manifest().at("train")).scoring.tokenize;
    }
    options.assign(values, {Origin::kModel, "the model"});
  }

  void load_reverse_model() {
    const StoredFolder checkpoint = find_model(round_trip_);
    const Model& reverse = reverse_model_.emplace(checkpoint, workplace().hardware);
    reverse_translator_.emplace(Ensemble{&reverse},
                                Serializer::read<SearchSettings>(checkpoint.manifest().at("search")));
  }

  // A corpus holds only cleaned references. If that went beyond case, sacreBLEU gives other scores on the raw files.
  Json get_signatures(const Scores& scores, bool is_from_corpus) const {
    const CleaningSettings& cleaning = model().codec().settings().cleaning;
    const bool changes_text =
        cleaning.punctuation != "keep" || cleaning.delete_digits || (cleaning.lowercase && !scoring_.lowercase);
    Json signatures = scores.signatures();
    for (Json& signature : signatures) {
      if (changes_text && (is_from_corpus || clean_references_)) {
        signature = signature.get<std::string>() + "|refs:cleaned";
      }
    }
    return signatures;
  }

  void read_pairs(const std::optional<Corpus>& corpus) {
    if (corpus) {
      for (const TextPair& pair : corpus->held_out(split_)) {
        sources_.push_back(pair.source);
        all_references_.push_back({pair.target});
      }
    } else {
      sources_ = read_scored_texts(source_, encoding_, TextRole::kSources).front();
      all_references_ = read_references(references_, encoding_, source_, sources_);
    }
    for (size_t i = 0; i < sources_.size(); ++i) {
      pairs_.push_back({model().codec().clean(sources_[i]), model().codec().clean(all_references_[i].front())});
      for (std::string& reference : all_references_[i]) {
        if (clean_references_) reference = model().codec().clean(reference);
      }
    }
  }

  std::vector<Hypotheses> translate_all() const {
    ProgressBar bar("Evaluating");
    std::vector<Hypotheses> found;
    while (found.size() < sources_.size()) {
      const auto chunk =
          std::span(sources_)
              .subspan(found.size())
              .first(std::min<size_t>(sources_.size() - found.size(), size_t{16} * translator().batch_size()));
      std::ranges::move(translator().translate({chunk.begin(), chunk.end()}, std::ssize(found) + 1),
                        std::back_inserter(found));
      bar.show(ratio(found.size(), sources_.size()));
    }
    report_truncations(found, "");
    return found;
  }

  // Over the n-best list if one is asked for, and otherwise over the whole beam.
  double oracle_similarity(const std::vector<Hypotheses>& found) const {
    double sum = 0;
    for (size_t i = 0; i < found.size(); ++i) {
      double best = 0;
      for (size_t rank = 0; rank < found[i].size() && (n_best_ == 1 || std::cmp_less(rank, n_best_)); ++rank) {
        for (const std::string& reference : all_references_[i]) {
          best = std::max(best, white_similarity(found[i][rank].text, reference));
        }
      }
      sum += best;
    }
    return ratio(sum, found.size());
  }

  Strings translate_back(const Strings& outputs, Json& results) const {
    const std::vector<Hypotheses> found = reverse_translator_.value().translate(outputs);
    report_truncations(found, "in the round trip, ");
    Strings returned = best_texts(found);
    std::vector<Strings> originals;
    for (const TextPair& pair : pairs_) originals.push_back({reverse_model_.value().codec().clean(pair.source)});
    const Json scores = Scores(returned, originals, scoring_).values();
    for (const auto& [score, value] : scores.items()) results["round_trip_" + score] = value;
    return returned;
  }

  void write_details(const std::vector<Hypotheses>& found, const Strings& returned,
                     const ScoringSettings& scoring) const {
    File file(details_, "w");
    for (size_t i = 0; i < found.size(); ++i) {
      Json line = {{"source", pairs_[i].source},
                   {"reference", all_references_[i].front()},
                   {"outputs", describe(found[i], n_best_)},
                   {"scores", Scores({found[i].front().text}, {all_references_[i]}, scoring).values()}};
      if (!returned.empty()) line["round_trip"] = returned[i];
      file.write(to_text(line) + "\n");
    }
    file.sync();
  }

  std::string corpus_path_, split_ = "valid", source_, encoding_, details_, round_trip_;
  Strings references_;
  bool json_ = false, clean_references_ = false;
  ScoringSettings scoring_;

  std::optional<Model> reverse_model_;
  std::optional<Translator> reverse_translator_;
  Strings sources_;
  std::vector<Strings> all_references_;
  std::vector<TextPair> pairs_;  // cleaned, with the first reference
};

}  // namespace

std::unique_ptr<Command> make_evaluate_command() { return std::make_unique<Evaluate>(); }

}  // namespace convoy
