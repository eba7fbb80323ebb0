#include "train/updater.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "models/arrays.h"
#include "ops/backprop.h"

namespace convoy {

Updater::Updater(Model& model, Reducer& reducer, const OptimizerSettings& settings, uint64_t seed)
    : model_(model),
      settings_(settings),
      seed_(seed),
      adam_(model.parameters(), settings.moving_average > 0),
      buckets_(model.parameters(), reducer),
      update_totals_(model.parameters().gradient().narrow(0, 0, 4)),
      totals_(update_totals_.new_zeros({4}, at::kDouble)) {
  buckets_.sum_during([] {});  // NCCL connects at its first sum of each size, which a capture would not allow
}

ops::Loss Updater::forward(const Batch& batch) {
  for (Parameter& parameter : model_.parameters().all()) parameter.pending = 0;
  return model_.loss(batch, ops::Noise(seed_, model_.settings().dropout, batch));
}

void Updater::rehearse(const PackedBatch& batch) {
  ops::run_backward(forward(Batch(batch, model_.device())).objective);
  model_.parameters().gradient().zero_();
}

void Updater::run_pass(const Batch& batch, bool last) {
  const ops::Loss loss = forward(batch);
  ops::enqueue_gradient_work(model_.device(), ops::GradientStream::kVectors,
                             [this, by_row = loss.by_row] { update_totals_.narrow(0, 0, 2).add_(by_row.sum(1)); });
  if (!last) return ops::run_backward(loss.objective);

  buckets_.sum_during([&] { ops::run_backward(loss.objective); });
  const auto as_float = [](double value) { return static_cast<float>(value); };
  const kernels::AdamRule rule{.beta1 = as_float(settings_.beta1),
                               .beta2 = as_float(settings_.beta2),
                               .epsilon = as_float(settings_.epsilon),
                               .weight_decay = as_float(settings_.weight_decay),
                               .max_norm = settings_.clip_norm > 0 ? as_float(settings_.clip_norm) : INFINITY,
                               .average_decay = as_float(settings_.moving_average)};
  ops::adam_step(model_.parameters(), adam_, rule, batch.learning_rate);
  update_totals_.narrow(0, 2, 1).copy_(batch.token_count);
  update_totals_.narrow(0, 3, 1).copy_(adam_.gradient_norm);
  totals_.add_(update_totals_.masked_fill_(adam_.skipped(), 0));
  update_totals_.zero_();
}

// All ranks have the same shapes, so they capture and evict the same graphs.
Updater::Replay& Updater::get_replay(const PackedBatch& pass, bool last) {
  constexpr size_t kMaxGraphCount = 64;
  const std::pair key(pass.shape, last);
  if (const auto found = replays_.find(key); found != replays_.end()) return found->second;
  if (replays_.size() == kMaxGraphCount) {
    replays_.erase(std::ranges::min_element(replays_, {}, [](const auto& entry) { return entry.second.last_used; }));
  }
  const Batch batch(pass, model_.device());
  return replays_.emplace(key, Replay{batch, ops::capture_graph(model_.device(), [&] { run_pass(batch, last); })})
      .first->second;
}

void Updater::apply(UpdateData& update, int64_t number) {
  for (PackedBatch& pass : update.passes) {
    pass.words[kUpdateNumber] = static_cast<int32_t>(number);
    pass.words[kLearningRate] = std::bit_cast<int32_t>(static_cast<float>(settings_.rate_at(number)));
    const bool last = &pass == &update.passes.back();
    if (!model_.device().is_cuda()) {
      run_pass(Batch(pass, model_.device()), last);
      continue;
    }
    Replay& replay = get_replay(pass, last);
    replay.last_used = number;
    replay.batch.load(pass);
    replay.run();
    ops::limit_queued_work(model_.device());  // a host far ahead would be slow to stop, and pin ever more batches
  }
}

LossTotals Updater::totals() const {
  const auto values = to_vector<double>(totals_);
  return {values[0], values[1], values[2], values[3]};
}

void Updater::set_totals(LossTotals totals) {
  totals_.copy_(to_tensor<double>({totals.loss, totals.hits, totals.tokens, totals.gradient_norm}));
}

kernels::AdamState Updater::counters() const {
  const auto values = to_vector<int32_t>(adam_.counters);
  return {values[0], values[1], values[2], values[3]};
}

Updater::Buffers Updater::buffers() const {
  ops::synchronize(model_.device());
  Buffers all{{{"first_moment.", adam_.first_moment}, {"second_moment.", adam_.second_moment}},
              model_.parameters().master()};
  if (adam_.average.defined()) all.optimizer["weights."] = std::exchange(all.weights, adam_.average);
  return all;
}

Updater::Buffers Updater::snapshot() const {
  Buffers copies = buffers();
  copies.weights = copies.weights.clone();
  for (auto& entry : copies.optimizer) entry.second = entry.second.clone();
  ops::synchronize(model_.device());
  return copies;
}

void Updater::restore(const StoredFolder& checkpoint, kernels::AdamState counters) {
  const ParameterSet& parameters = model_.parameters();
  const Buffers all = buffers();
  load_arrays(parameters, Hdf5Reader(checkpoint.verified(kModelFile)), "", all.weights);
  const Hdf5Reader optimizer(checkpoint.verified(kOptimizerFile));
  for (const auto& [prefix, buffer] : all.optimizer) load_arrays(parameters, optimizer, prefix, buffer);
  parameters.refresh_working();
  adam_.counters.copy_(to_tensor<int32_t>({counters.steps, counters.skipped, counters.streak, counters.streak}));
}

}  // namespace convoy
