#include "train/pass_size.h"

#include <algorithm>

namespace convoy {
namespace {

// More would be no faster on CPUs, and this much takes a few gigabytes even in a big model.
constexpr int kCpuRows = 4096;
// Beyond this a GPU gains nothing, and the kernels' indices would outgrow an int.
constexpr int kMostGpuRows = 65536;

double longer_mean(const Corpus& corpus) {
  return std::max(corpus.mean_length("source"), corpus.mean_length("target"));
}

PackedBatch worst_batch(const Model& model, const BatchShape& shape) {
  const EncodedPair pair;
  PackedBatch batch = pack(std::array{KeyedPair{&pair}}, shape, model.vocabularies());
  batch.words[kUpdateTokens] = 1;
  return batch;
}

// Enough that few updates need a second pass.
int rows_needed(const Corpus& corpus, const BatchSettings& batch, int ranks) {
  const double rows = batch.mean_sentences(corpus) * longer_mean(corpus);
  const double own_share = compute_max_rank_fraction(corpus.shards(), ranks);
  return static_cast<int>(std::min<double>(kMostGpuRows, 1.25 * own_share * rows + 512));
}

}  // namespace

BatchShape get_dry_step_shape(const Model& model, const Corpus& corpus, int max_rows) {
  const int rows = std::max({max_rows, corpus.longest("source"), corpus.longest("target")});
  const SideShape source{rows, corpus.longest("source")}, target{rows, corpus.longest("target")};
  return BatchShape{static_cast<int>(rows / longer_mean(corpus)) + 1, source, target}.capacity(
      model.get_shape_buckets());
}

std::optional<int> find_pass_rows(const World& world, Updater& updater, const Model& model, const Corpus& corpus,
                                  const BatchSettings& batch, int wanted) {
  if (!model.device().is_cuda()) return wanted > 0 ? wanted : kCpuRows;
  // A checkpoint's snapshot and the evaluator's model live beside training.
  const int64_t spare_bytes = 6 * model.parameters().master().numel() * static_cast<int64_t>(sizeof(float));
  const int longest = std::max(corpus.longest("source"), corpus.longest("target"));
  for (int rows = wanted > 0 ? std::min(wanted, kMostGpuRows) : rows_needed(corpus, batch, world.size());;
       rows = rows * 3 / 4) {
    const auto rehearsal = [&] { updater.rehearse(worst_batch(model, get_dry_step_shape(model, corpus, rows))); };
    const std::optional<int64_t> byte_count = ops::measure_gpu_memory(model.device(), spare_bytes, rehearsal);
    if (world.any(byte_count ? 0 : 1) == 0) {
      ops::reserve_graph_memory(model.device(), *byte_count);
      return rows;
    }
    if (rows <= longest) return std::nullopt;
  }
}

}  // namespace convoy
