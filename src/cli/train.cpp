#include "base/log.h"
#include "cli/output.h"
#include "cli/train_resolver.h"
#include "train/trainer.h"

namespace convoy {
namespace {

class Train final : public Command {
 public:
  Train() : Command("train", "Train a model, or resume a run; start one rank for each GPU with mpirun or srun") {
    declare_recipe();
    options.add("json", json_, "At the end, print the run's status as JSON").unsaved();
    settings_.declare(options);
  }

  bool uses_all_ranks() const override { return true; }

  ExitStatus run(const World& world) override {
    const Corpus corpus(settings_.corpus);
    resolve_train_settings(world, corpus, *this, settings_);
    const TrainResult result = train(world, settings_, corpus, format_train_recipe(settings_));
    if (world.leads()) print_result(result);
    return result.status.state == RunStatus::State::kFinished ? kDone : kRunAgain;
  }

 private:
  void print_result(const TrainResult& result) const {
    if (json_) log::info("{}", result.summary);
    try {
      print_output("{}\n", json_ ? to_text(result.status.to_json()) : result.summary);
    } catch (const std::runtime_error& error) {
      log::warn("{}", error.what());  // the run is saved, and the exit status must say so
    }
  }

  TrainSettings settings_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> make_train_command() { return std::make_unique<Train>(); }

}  // namespace convoy
