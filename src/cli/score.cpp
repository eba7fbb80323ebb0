#include "cli/command.h"
#include "cli/output.h"
#include "metrics/scores.h"
#include "text/side_reader.h"

namespace convoy {
namespace {

class Score final : public Command {
 public:
  Score() : Command("score", "Compare a file of outputs with references: BLEU, chrF, ROUGE and White similarity") {
    options.add("hypotheses", hypotheses_, "A file with an output on each line; - is standard input")
        .single_file()
        .required();
    options.add("references", references_, "One or more files that pair with it").required();
    options.add("encoding", encoding_, "Of the files, if it is not UTF-8");
    options.add("json", json_, "Print JSON");
    scoring_.declare(options);
  }

  ExitStatus run(const World& /*world*/) override {
    Strings hypotheses = read_scored_texts(hypotheses_, encoding_, TextRole::kHypotheses).front();
    const auto references = read_references(references_, encoding_, hypotheses_, hypotheses);
    const Scores scores(hypotheses, references, scoring_);
    Json results = scores.values();
    results["signatures"] = scores.signatures();
    print_scores(results, json_);
    return kDone;
  }

 private:
  std::string hypotheses_, encoding_;
  Strings references_;
  bool json_ = false;
  ScoringSettings scoring_;
};

}  // namespace

std::unique_ptr<Command> make_score_command() { return std::make_unique<Score>(); }

}  // namespace convoy
