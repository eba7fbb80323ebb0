// The loop. Every rank runs all of it, and takes the same turns: whatever only rank 0 knows is shared before anyone
// acts on it.
#include "train/trainer.h"

#include "base/log.h"
#include "base/process.h"
#include "base/strings.h"
#include "train/divergence.h"
#include "train/meter.h"
#include "train/session.h"

namespace convoy {
namespace {

constexpr uint32_t kRankZeroBusy = 1 << 16;

class Trainer {
 public:
  Trainer(Session& session, const std::string& recipe)
      : session_(session),
        settings_(session.settings),
        state_(session.state),
        loader_(session.start(recipe)),
        meter_(settings_, session_.corpus, session_.model, session_.workplace, session_.world.size()),
        divergence_monitor_(state_, session_.model.vocabularies().target),
        save_seconds_(parse_duration(settings_.save_interval)) {}

  TrainResult run() {
    meter_.start_from(state_);
    while (!stop_agreed()) {
      if (validation_is_due() && !validate(/*on_schedule=*/true)) break;
      if (session_.limit_reached() != nullptr) return close() ? session_.describe_finish("finished") : stop_early();
      if (save_is_due()) save(Then::kTrainOn);
      update();
      if (state_.update == first_update_) read_device();  // it shows whether the initial weights are good
      if (is_multiple(settings_.log_every)) log_interval();
    }
    return stop_early();
  }

 private:
  enum class Then : std::uint8_t { kTrainOn, kLeave };

  bool is_multiple(int every) const { return every > 0 && state_.update > 0 && state_.update % every == 0; }

  void update() {
    UpdateData data = loader_->next();
    session_.updater().apply(data, ++state_.update);
    state_.position = data.next_position;
    state_.interval = {state_.interval.updates + 1, state_.interval.sentences + data.sentences,
                       state_.interval.tokens + data.target_tokens};
    state_.closed = false;
    meter_.count(data, state_);
  }

  // Waits for the device, and brings what it counts into the state.
  void read_device() {
    state_.totals = session_.updater().totals();
    state_.optimizer = session_.updater().counters();
    if (session_.folder) divergence_monitor_.observe(session_.folder->get_latest_checkpoint());
  }

  void log_interval() {
    read_device();
    const Json event = meter_.report(state_);
    if (session_.folder) session_.folder->journal().record(event);
    state_.interval = {};
    session_.updater().set_totals(state_.totals = {});
    divergence_monitor_.restart_window();
  }

  bool save_is_due() const {
    return state_.update != last_saved_ &&
           (is_multiple(settings_.save_every) || (save_seconds_ > 0 && since_saved_.seconds() > save_seconds_));
  }

  // Only rank 0 saves, and needs nothing from the others, so it can go by its own clock.
  std::shared_future<void> save(Then then) {
    last_saved_ = state_.update;
    since_saved_.restart();
    if (!session_.folder) return {};
    read_device();
    if (!state_.closed) state_.journal = session_.folder->journal().mark();
    return session_.folder->save(state_, session_.model, [&] {
      return then == Then::kTrainOn ? session_.updater().snapshot() : session_.updater().buffers();
    });
  }

  // Shares each rank's reasons to stop, and whether rank 0 has work in the background that the caller waits for.
  uint32_t agree(bool rank_zero_busy = false) {
    if (session_.folder) session_.folder->poll();
    const uint32_t flags = session_.world.any(session_.stop_requests.reasons() | (rank_zero_busy ? kRankZeroBusy : 0));
    session_.watchdog.beat();
    stop_reasons_ = flags & ~kRankZeroBusy;
    return flags;
  }

  bool stop_agreed() { return agree() != 0; }

  // False if the ranks agreed to stop first.
  bool await_evaluator() {
    while (agree(session_.evaluator && session_.evaluator->is_busy()) == kRankZeroBusy) sleep_for(0.005);
    return stop_reasons_ == 0;
  }

  void save_and_wait() {
    save(Then::kLeave);
    while ((agree(session_.folder && session_.folder->is_saving()) & kRankZeroBusy) != 0) sleep_for(0.005);
    if (session_.folder) session_.folder->poll();
  }

  bool validation_is_due() const {
    const bool at_interval =
        settings_.eval_every > 0 ? is_multiple(settings_.eval_every) : state_.position.pair == 0 && state_.update > 0;
    const bool is_fine_tuning_start = state_.update == 0 && !settings_.init_from.empty();  // the score to beat
    return (at_interval || is_fine_tuning_start) && session_.validates && state_.verdicts.last_started != state_.update;
  }

  // Takes the last validation's verdict, and starts the next on a checkpoint of this update.
  bool validate(bool on_schedule) {
    if (!take_verdict()) return false;
    state_.verdicts.start(state_.update, on_schedule);
    if (state_.verdicts.sample == 0) state_.verdicts.sample = session_.sample_size();
    const std::shared_future<void> saved = save(on_schedule ? Then::kTrainOn : Then::kLeave);
    if (session_.evaluator) {
      session_.evaluator->start(state_.update, saved, state_.verdicts.sample);
    }
    // On CPUs the two would only take turns at the same cores, and slow each other down.
    return session_.workplace.placement.on_gpu() || await_evaluator();
  }

  bool take_verdict() {
    if (!state_.verdicts.pending) return true;
    if (!await_evaluator()) return false;
    Json merit;
    if (session_.evaluator) {
      const auto [event, samples] = session_.evaluator->take();
      for (const Json& sample : samples) session_.folder->journal().record_sample(sample);
      if (!event.is_null()) {
        session_.folder->journal().record(event);
        merit = compute_merit(event, settings_.best_by);
        session_.refresh_report();
      }
    }
    merit = Json::parse(session_.world.broadcast(merit.dump()));
    if (merit.is_number()) state_.verdicts.take(merit, settings_.optimizer.warmup);
    state_.verdicts.pending = false;
    return true;
  }

  bool close() {
    read_device();
    if (session_.folder) divergence_monitor_.check_final_weights();
    const Json unfinished = state_.interval.updates > 0 ? meter_.report(state_) : Json();
    const bool needs_validation = session_.validates && state_.verdicts.last_started != state_.update;
    if ((needs_validation && !validate(/*on_schedule=*/false)) || !take_verdict()) return false;
    if (session_.folder) {
      // The unfinished interval is logged after the mark. If the run is taken further, the whole interval replaces it.
      state_.journal = session_.folder->journal().mark();
      if (!unfinished.is_null()) session_.folder->journal().record(unfinished);
    }
    state_.closed = true;
    save_and_wait();
    session_.refresh_report(/*wait=*/true);
    return true;
  }

  TrainResult stop_early() {
    const auto [reason, phrase] = describe_stop(stop_reasons_);
    save_and_wait();
    // Its checkpoint is kept, and the next start validates it again.
    if (session_.evaluator) session_.evaluator->cancel();
    return {{RunStatus::State::kStopped, reason, state_.update, state_.update},
            fmt::format("Stopped by {} at update {}, with a checkpoint. Run the same command to resume.", phrase,
                        with_commas(state_.update))};
  }

  Session& session_;
  const TrainSettings& settings_;
  RunState& state_;
  std::unique_ptr<Loader> loader_;
  Meter meter_;
  DivergenceMonitor divergence_monitor_;
  double save_seconds_;
  Stopwatch since_saved_;
  int64_t first_update_ = state_.update + 1, last_saved_ = state_.update;
  uint32_t stop_reasons_ = 0;
};

// On rank 0, after an error. Returns the message for the user.
std::string record_failure(Session& session, const std::exception& error) {
  RunFolder& folder = *session.folder;
  session.evaluator->cancel();
  folder.wait_for_save();
  std::string message = error.what();
  try {
    if (dynamic_cast<const DivergenceError*>(&error) != nullptr) {
      message = fmt::format("training diverged by update {}: {}; {}", with_commas(session.state.update), message,
                            folder.roll_back(session.state.health.last_good_checkpoint));
    }
    const std::vector<int64_t> updates = folder.store().updates();
    folder.record_end(
        {RunStatus::State::kFailed, message, session.state.update, updates.empty() ? kNoUpdate : updates.back()});
  } catch (const std::runtime_error& second_error) {
    log::warn("the failure is not recorded: {}", second_error.what());
  }
  return message;
}

}  // namespace

TrainResult train(const World& world, const TrainSettings& settings, const Corpus& corpus, const std::string& recipe) {
  Session session(world, settings, corpus);
  if (session.state.closed && session.limit_reached() != nullptr) {
    return session.describe_finish("had already finished");
  }
  try {
    const TrainResult result = Trainer(session, recipe).run();
    if (session.folder) session.folder->record_end(result.status);
    return result;
  } catch (const DivergenceError& error) {
    throw DivergenceError(record_failure(session, error));
  } catch (const std::exception& error) {
    if (session.folder) record_failure(session, error);
    throw;
  }
}

}  // namespace convoy
