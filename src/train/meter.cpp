#include "train/meter.h"

#include "base/arithmetic.h"
#include "base/log.h"
#include "base/strings.h"

namespace convoy {

Meter::Meter(const TrainSettings& settings, const Corpus& corpus, const Model& model, const Workplace& workplace,
             int ranks)
    : settings_(settings),
      model_(model),
      pairs_(corpus.pairs()),
      ranks_(ranks),
      peak_operations_(workplace.peak_operations()) {}

void Meter::start_from(const RunState& state) {
  watch_.restart();
  source_tokens_ = target_tokens_ = busiest_tokens_ = 0;
  start_fraction_ = fraction_done(state);
  start_skipped_ = state.optimizer.skipped;
}

double Meter::fraction_done(const RunState& state) const {
  return std::max(ratio(state.update, settings_.max_updates),
                  ratio(state.position.epoch * pairs_ + state.position.pair, settings_.max_epochs * pairs_));
}

void Meter::count(const UpdateData& update, const RunState& state) {
  source_tokens_ += update.source_tokens;
  target_tokens_ += update.target_tokens;
  busiest_tokens_ += update.busiest_rank_tokens;
  const double fraction = fraction_done(state);
  bar_.show(fraction > 0 ? fraction : ratio(state.position.pair, pairs_));
}

Json Meter::report(const RunState& state) {
  const double seconds = watch_.seconds(), speed = ratio(target_tokens_, seconds), fraction = fraction_done(state);
  const double loss = ratio(state.totals.loss, state.totals.tokens),
               accuracy = ratio(state.totals.hits, state.totals.tokens);
  const double gradient_norm = ratio(state.totals.gradient_norm, state.interval.updates);
  const double rate = settings_.optimizer.rate_at(state.update);

  std::string more;
  if (peak_operations_ > 0) {
    more += fmt::format(", {:.0f}% of peak", 100 * model_.operations(source_tokens_, target_tokens_) /
                                                 (seconds * peak_operations_ * ranks_));
  }
  if (ranks_ > 1 && target_tokens_ > 0) {
    more += fmt::format(", imbalance {:.0f}%", 100 * (ratio(busiest_tokens_ * ranks_, target_tokens_) - 1));
  }
  if (fraction > start_fraction_ && fraction < 1) {
    more += ", at most " + as_duration(seconds * (1 - fraction) / (fraction - start_fraction_)) + " left";
  }
  log::info("Update {}, epoch {}: loss {:.4f}, accuracy {:.2f}%, lr {:.3g}, gradient norm {:.3g}, {} tokens/s{}",
            with_commas(state.update), state.epoch(), loss, 100 * accuracy, rate, gradient_norm,
            with_commas(std::llround(speed)), more);
  if (state.optimizer.skipped > start_skipped_) {
    log::warn("{} updates were skipped, because their gradient was not finite",
              state.optimizer.skipped - start_skipped_);
  }
  start_from(state);

  const auto unless_all_skipped = [&](double value) { return state.totals.tokens > 0 ? Json(value) : Json(); };
  return {{"event", "train"},
          {"update", state.update},
          {"epoch", state.epoch()},
          {"loss", unless_all_skipped(loss)},
          {"accuracy", unless_all_skipped(accuracy)},
          {"lr", rate},
          {"tokens", state.interval.tokens},
          {"sentences", state.interval.sentences},
          {"tokens_per_second", speed},
          {"gradient_norm", unless_all_skipped(gradient_norm)}};
}

}  // namespace convoy
