#include "train/settings.h"

#include <cmath>
#include <numbers>

#include "base/arithmetic.h"
#include "base/serializer.h"

namespace convoy {

void OptimizerSettings::declare(Options& options) {
  options.add("lr", lr, "AdamW's learning rate, at its peak").adjustable();
  options.add("schedule", schedule, "What the rate does after the warm-up")
      .one_of({"constant", "inverse-sqrt", "cosine"});
  options.add("warmup", warmup, "Updates over which the rate rises from zero");
  options.add("decay-start", decay_start,
              "The update from which inverse-sqrt decays; 0 is the end of the warm-up, or 1,000 without one");
  options.add("decay-updates", decay_updates,
              "The update at which a cosine reaches its floor, a hundredth of the peak");
  options.add("beta1", beta1, "The decay of Adam's first moment").at_most(0.9999);
  options.add("beta2", beta2, "The decay of Adam's second moment").at_most(0.999999);
  options.add("epsilon", epsilon, "Added to Adam's denominator").at_least(1e-15);
  options.add("weight-decay", weight_decay, "Decoupled, and for matrices only");
  options.add("clip-norm", clip_norm, "The gradient's largest norm; 0 does not clip");
  options
      .add("moving-average", moving_average,
           "The decay of the weights' average, which is what is evaluated and saved; 0 keeps none")
      .at_most(0.999999);
}

// Decaying from the first update would leave 3% of the rate by update 1,000.
int OptimizerSettings::get_decay_start() const {
  if (decay_start > 0) return std::max(decay_start, warmup);
  return warmup > 1 ? warmup : OptimizerSettings{}.warmup;
}

double OptimizerSettings::rate_at(int64_t update) const {
  if (update <= warmup) return lr * ratio(update, warmup);
  if (schedule == "inverse-sqrt") return lr * std::sqrt(std::min(1.0, ratio(get_decay_start(), update)));
  if (schedule == "constant") return lr;
  const double progress = std::min(1.0, ratio(update - warmup, decay_updates - warmup));
  return lr * (0.01 + 0.99 * (1 + std::cos(std::numbers::pi * progress)) / 2);
}

void HardwareSettings::declare(Options& options) {
  options.group("Hardware");
  device.declare(options);
  options.add("precision", precision, "auto is bf16 on GPUs from sm_80, and fp32 elsewhere")
      .one_of({"auto", "fp32", "bf16"})
      .unsaved();
}

void TrainSettings::declare(Options& options) {
  options.add("corpus", corpus, "A folder that convoy prepare made").required().unsaved();
  options.add("run", run, "The run's folder; if it has checkpoints, the run resumes").required().unsaved();
  options.add("seed", seed, "Of the first weights, the order of the data, and dropout");
  hardware.declare(options);

  options.group("Model");
  model.declare(options);
  options.add("init-from", init_from, "Start from this model's weights, with its shape").single_file().unsaved();
  options
      .add("remap-vocabulary", remap_vocabulary,
           "With --init-from, accept another tokenizer, and carry embeddings over by token")
      .unsaved();
  options.add("vectors", vectors, "Start the embeddings from a file of GloVe, word2vec or fastText vectors")
      .single_file()
      .unsaved();
  options.add("freeze-embeddings", freeze_embeddings, "Keep the embeddings as they start");

  options.group("Updates");
  batch.declare(options);
  options.add("pass-tokens", pass_tokens, "A rank accumulates its share in passes of this size; 0 finds what fits")
      .adjustable();
  optimizer.declare(options);

  options.group("Limits");
  options.add("max-updates", max_updates, "Stop after this many updates; 0 is no limit").adjustable();
  options.add("max-epochs", max_epochs, "Stop after this many epochs; 0 is no limit").adjustable();
  options
      .add("patience", patience,
           "Stop after this many validations in a row, past the warm-up, with no better score; 0 never does")
      .adjustable();
  options
      .add("time-limit", time_limit, "Save and exit with status 75 after this long, as 90s, 30m or 12h; 0 is no limit")
      .adjustable();
  options.add("hang-timeout", hang_timeout, "Fail if the ranks make no progress for this long; 0 waits for ever")
      .adjustable();

  options.group("Logs, validation and checkpoints");
  options.add("log-every", log_every, "Updates between lines of the log").at_least(1).adjustable();
  options.add("eval-every", eval_every, "Updates between validations, which also save; 0 is once an epoch")
      .adjustable();
  options.add("eval-sentences", eval_sentences, "The most sentences that a validation translates").at_least(1);
  Strings scores{"loss", "accuracy"};
  scores.insert(scores.end(), Scores::kNames.begin(), Scores::kNames.end());
  options.add("best-by", best_by, "The score that chooses the best checkpoint and that patience watches")
      .one_of(scores);
  scoring.declare_tokenize(options);
  options.add("save-every", save_every, "Updates between checkpoints; 0 leaves it to the clock").adjustable();
  options.add("save-interval", save_interval, "The longest time between checkpoints; 0 is no limit").adjustable();
  options.add("keep", keep, "The newest checkpoints to keep, besides the best").at_least(1).adjustable();
}

void TrainSettings::serialize(Serializer& serializer) {
  serializer.field("seed", seed);
  model.serialize(serializer);
  serializer.field("freeze-embeddings", freeze_embeddings)
      .field("batch-tokens", batch.tokens)
      .field("batch-sentences", batch.sentences)
      .field("length-group", batch.length_group)
      .field("pass-tokens", pass_tokens);
  serializer.field("lr", optimizer.lr)
      .field("schedule", optimizer.schedule)
      .field("warmup", optimizer.warmup)
      .field("decay-start", optimizer.decay_start)
      .field("decay-updates", optimizer.decay_updates)
      .field("beta1", optimizer.beta1)
      .field("beta2", optimizer.beta2)
      .field("epsilon", optimizer.epsilon)
      .field("weight-decay", optimizer.weight_decay)
      .field("clip-norm", optimizer.clip_norm)
      .field("moving-average", optimizer.moving_average);
  serializer.field("max-updates", max_updates)
      .field("max-epochs", max_epochs)
      .field("patience", patience)
      .field("time-limit", time_limit)
      .field("hang-timeout", hang_timeout);
  serializer.field("log-every", log_every)
      .field("eval-every", eval_every)
      .field("eval-sentences", eval_sentences)
      .field("best-by", best_by)
      .field("tokenize", scoring.tokenize)
      .field("save-every", save_every)
      .field("save-interval", save_interval)
      .field("keep", keep);
}

}  // namespace convoy
