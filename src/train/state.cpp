#include "train/state.h"

#include "base/serializer.h"

namespace convoy {

void RunState::serialize(Serializer& serializer) {
  serializer.field("update", update)
      .field("pass_rows", pass_rows)
      .field("pass_rows_for", pass_rows_for)
      .field("closed", closed);
  serializer.enter_object("position")
      .field("epoch", position.epoch)
      .field("pair", position.pair)
      .field("run", position.run);
  serializer.enter_object("optimizer")
      .field("steps", optimizer.steps)
      .field("skipped", optimizer.skipped)
      .field("streak", optimizer.streak);
  serializer.enter_object("interval")
      .field("updates", interval.updates)
      .field("sentences", interval.sentences)
      .field("tokens", interval.tokens);
  serializer.enter_object("totals")
      .field("loss", totals.loss)
      .field("hits", totals.hits)
      .field("tokens", totals.tokens)
      .field("gradient_norm", totals.gradient_norm);
  serializer.enter_object("journal").field("metrics", journal.metrics).field("samples", journal.samples);
  serializer.enter_object("verdicts")
      .field("last_started", verdicts.last_started)
      .field("pending", verdicts.pending)
      .field("scheduled", verdicts.scheduled)
      .field("sample", verdicts.sample)
      .field("best", verdicts.best)
      .field("best_merit", verdicts.best_merit)
      .field("has_record", verdicts.has_record)
      .field("record", verdicts.record)
      .field("misses", verdicts.misses)
      .field("misses_in_force", verdicts.misses_in_force);
  serializer.enter_object("health")
      .field("last_good_checkpoint", health.last_good_checkpoint)
      .field("max_loss", health.max_loss)
      .field("bad_update_count", health.bad_update_count);
}

double compute_merit(const Json& event, const std::string& best_by) {
  const double score = event.at(best_by);
  return best_by == "loss" || score == 0 ? -event.at("loss").get<double>() : score;
}

void Verdicts::start(int64_t update, bool on_schedule) {
  last_started = update;
  pending = true;
  scheduled = on_schedule;
  if (on_schedule) misses_in_force = misses;
}

void Verdicts::take(double merit, int warmup) {
  pending = false;
  if (best == kNoUpdate || merit >= best_merit) {
    best = last_started;
    best_merit = merit;
  }
  if (!scheduled) return;
  const bool is_record = !has_record || merit > record;
  misses = is_record || last_started <= warmup ? 0 : misses + 1;
  if (is_record) record = merit;
  has_record = true;
}

}  // namespace convoy
