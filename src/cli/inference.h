#pragma once

#include <deque>

#include "cli/command.h"
#include "search/discriminator.h"
#include "search/translator.h"
#include "train/hardware.h"

namespace convoy {

// What the commands that run a trained model share: its loading, the search's options, and the choice among candidates.
class InferenceCommand : public Command {
 protected:
  InferenceCommand(std::string command_name, std::string one_line);

  // After the command's own options.
  void declare_search();
  // The search's defaults are those of the recipe that the first model was trained with.
  void load_models(const World& world);

  // Refuses a corpus that was not prepared for the model.
  void check_corpus(const Corpus& corpus) const;

  const Model& model() const { return models_.front(); }
  bool is_ensemble() const { return paths_.size() > 1; }
  const Workplace& workplace() const { return workplace_.value(); }
  const Translator& translator() const { return translator_.value(); }
  // Of the first model.
  const Json& get_manifest() const { return manifest_; }

  SearchSettings search_;
  int n_best_ = 1;

 private:
  void resolve_search();
  void rerank_candidates(const std::string& source, Hypotheses& candidates) const;

  Strings paths_;
  Json manifest_;
  HardwareSettings hardware_;
  std::string minimum_risk_ = "none", rerank_;
  std::optional<Workplace> workplace_;
  std::deque<Model> models_;
  std::optional<Translator> translator_;
  std::optional<Discriminator> discriminator_;
};

// The first `count`, as a JSON array.
Json describe(const Hypotheses& hypotheses, int count);

}  // namespace convoy
