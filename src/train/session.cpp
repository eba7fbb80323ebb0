#include "train/session.h"

#include <utility>

#include "base/errors.h"
#include "base/log.h"
#include "base/serializer.h"
#include "base/strings.h"
#include "checkpoints/lookup.h"
#include "models/warm_start.h"
#include "report/page.h"
#include "search/translator.h"
#include "train/pass_size.h"

namespace convoy {

Session::Session(const World& world, const TrainSettings& settings, const Corpus& corpus)
    : world(world),
      settings(settings),
      corpus(corpus),
      validates(!corpus.validation_sets().empty()),
      stop_requests(world.leads() ? fs::path(settings.run) / "STOP" : "", parse_duration(settings.time_limit)),
      watchdog(fs::path(settings.run) / ".roll-call", world.rank(), world.size(),
               parse_duration(settings.hang_timeout)),
      workplace(world, settings.hardware),
      model(settings.model, corpus.codec(), workplace.hardware, /*trainable=*/true) {
  // Before the folder is made, so that a bad file of vectors leaves nothing behind. A run that resumes needs no such
  // file.
  if (CheckpointStore(settings.run).updates().empty()) set_first_weights();
  if (world.leads()) {
    const Translator checks_the_search({&model}, settings.search);
    folder = std::make_unique<RunFolder>(settings, corpus, workplace);
    evaluator = std::make_unique<Evaluator>(settings, corpus, workplace, *folder);
    resumed_ = folder->resumed();
  }
  const std::string checkpoint = world.broadcast(resumed_ ? resumed_->path() : "");
  if (!checkpoint.empty() && !world.leads()) resumed_.emplace(checkpoint, kCheckpointFormat);
  if (resumed_) state = Serializer::read<RunState>(resumed_->manifest().at("state"));
}

void Session::set_first_weights() {
  model.parameters().initialise(settings.seed);
  if (!settings.initial_checkpoint.empty()) start_from_checkpoint(model, find_model(settings.initial_checkpoint));
  if (!settings.vectors.empty()) start_from_vectors(model, settings.vectors);
}

std::unique_ptr<Loader> Session::start(const std::string& recipe) {
  make_updater();
  choose_pass_rows();
  auto loader = std::make_unique<Loader>(
      corpus, DataPlan(corpus, settings.seed, settings.batch, state.position),
      LoaderSettings{world.rank(), world.size(), state.pass_rows, model.get_shape_buckets(), model.vocabularies(),
                     get_dry_step_shape(model, corpus, state.pass_rows)});
  world.any(0);  // every rank has found its shards sound

  state.closed = false;
  if (folder) folder->begin(state, world.size(), recipe);
  if (folder && state.verdicts.pending) {
    evaluator->start(state.verdicts.last_started, {}, state.verdicts.sample);
  }
  announce_start();
  world.report_warnings();
  return loader;
}

void Session::make_updater() {
  const Embeddings embeddings = model.network().traits().embeddings;
  embeddings.source->frozen = embeddings.target->frozen = settings.freeze_embeddings;
  workplace.check_kernels(world, {&model});

  reducer_ = make_reducer(world, workplace.placement);
  updater_ = std::make_unique<Updater>(model, *reducer_, settings.optimizer, settings.seed);
  if (resumed_) updater_->restore(*resumed_, state.optimizer);
  updater_->set_totals(state.totals);
}

// The size that was found before is kept while the work is divided alike.
void Session::choose_pass_rows() {
  const std::string division =
      world.broadcast(fmt::format("{} {} {} {} {}", workplace.placement.name, world.size(), settings.batch.tokens,
                                  settings.batch.sentences, settings.pass_tokens));
  const bool alike = std::exchange(state.pass_rows_for, division) == division;
  const int wanted = alike && settings.pass_tokens == 0 ? state.pass_rows : settings.pass_tokens;
  const std::optional<int> rows = find_pass_rows(world, *updater_, model, corpus, settings.batch, wanted);
  if (!rows) {
    fail("the GPU's free memory cannot hold this model and the corpus's longest pair; {}",
         resumed_ ? "resume on a GPU with more free memory, or with --device cpu"
                  : "use a smaller model, or prepare with --max-source-words and --max-target-words");
  }
  state.pass_rows = *rows;
}

void Session::announce_start() const {
  log::info("{} {}: {} of {} parameters, {} pairs, {} rank{} with {}",
            resumed_ ? fmt::format("Resuming from update {} of", with_commas(state.update)) : "Starting", settings.run,
            settings.model.architecture, with_commas(model.parameter_count()), with_commas(corpus.pairs()),
            world.size(), world.size() == 1 ? "" : "s, each", workplace.describe());
  if (corpus.shards() % world.size() != 0 && world.size() % corpus.shards() != 0) {
    log::warn("{} ranks cannot share {} shards evenly, so some will wait for others", world.size(), corpus.shards());
  }
  if (!validates && settings.max_updates == 0 && settings.max_epochs == 0) {
    log::warn("with no validation set and no limit, the run goes on until it is stopped");
  }
}

const char* Session::limit_reached() const {
  if (settings.max_updates > 0 && state.update >= settings.max_updates) return "--max-updates";
  if (settings.max_epochs > 0 && state.position.epoch >= settings.max_epochs) return "--max-epochs";
  if (settings.patience > 0 && state.verdicts.misses_in_force >= settings.patience) return "--patience";
  return nullptr;
}

int Session::sample_size() const {
  constexpr double kFewest = 200;
  const double per_update = settings.batch.mean_sentences(corpus);
  const double trained =
      settings.eval_every > 0 ? settings.eval_every * per_update : static_cast<double>(corpus.pairs());
  return static_cast<int>(
      std::min<double>(settings.eval_sentences, std::max(kFewest, trained / (4 * settings.search.beam))));
}

void Session::refresh_report(bool wait) {
  if (!world.leads() || (!wait && is_running(reporting_))) return;
  reporting_ = {};
  reporting_ = std::async(std::launch::async, [run = settings.run] {
    try {
      write_report({run});
    } catch (const std::exception& error) {
      log::warn("the report is not refreshed: {}", error.what());  // no reason to lose a run
    }
  });
  if (wait) reporting_.get();
}

TrainResult Session::describe_finish(const char* how) const {
  if (const int64_t bytes = ops::peak_gpu_bytes(model.device())) {
    log::info("The GPU's memory peaked at {:.2f} GB", static_cast<double>(bytes) / 1e9);
  }
  const Verdicts& verdicts = state.verdicts;
  const double best_score = settings.best_by == "loss" ? -verdicts.best_merit : std::max(0.0, verdicts.best_merit);
  const std::string best = verdicts.best == kNoUpdate
                               ? ""
                               : fmt::format(" The best {}, {:.4f}, was at update {}.", settings.best_by, best_score,
                                             with_commas(verdicts.best));
  const std::string_view limit = limit_reached();
  return {{RunStatus::State::kFinished, std::string(limit.substr(2)), state.update, state.update},
          fmt::format("{} {} at update {}, by {}.{}", settings.run, how, with_commas(state.update), limit, best)};
}

}  // namespace convoy
