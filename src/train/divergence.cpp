#include "train/divergence.h"

#include <algorithm>
#include <cmath>

#include "base/arithmetic.h"
#include "base/errors.h"

namespace convoy {

void DivergenceMonitor::restart_window() {
  update_ = state_.update;
  skip_count_ = state_.optimizer.skipped;
  totals_ = state_.totals;
}

void DivergenceMonitor::observe(int64_t checkpoint) {
  const int64_t update_count = state_.update - update_;
  if (update_count == 0) return;
  const double loss = ratio(state_.totals.loss - totals_.loss, state_.totals.tokens - totals_.tokens);
  HealthState& health = state_.health;
  // Guessing uniformly costs log(vocabulary size), and some initial weights do worse than that.
  if (health.max_loss == 0) health.max_loss = std::max(5 * std::log(vocabulary_size_), 2 * loss);
  const bool is_bad = !(loss <= health.max_loss) || state_.optimizer.skipped - skip_count_ == update_count;
  health.bad_update_count = is_bad ? health.bad_update_count + update_count : state_.optimizer.streak;
  if (health.bad_update_count == 0) health.last_good_checkpoint = checkpoint;
  restart_window();
  check_bad_update_count(kMaxBadUpdateCount);
}

void DivergenceMonitor::check_final_weights() const { check_bad_update_count(2); }

void DivergenceMonitor::check_bad_update_count(int limit) const {
  if (state_.optimizer.longest_streak >= kMaxBadUpdateCount || state_.optimizer.streak >= limit) {
    refuse<DivergenceError>("the gradient was not finite in {} updates in a row", state_.optimizer.longest_streak);
  }
  if (state_.health.bad_update_count >= limit) {
    refuse<DivergenceError>("the loss was above {:.1f}, or not finite, over {} updates", state_.health.max_loss,
                            state_.health.bad_update_count);
  }
}

}  // namespace convoy
