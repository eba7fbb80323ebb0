#include "checkpoints/average.h"

#include <algorithm>

#include "base/errors.h"

namespace convoy {
namespace {

void check_compatible(const StoredFolder& first, const StoredFolder& other, bool allow_unrelated) {
  const auto has_same = [&](const char* key) {
    return first.manifest().value(Json::json_pointer(key), Json()) ==
           other.manifest().value(Json::json_pointer(key), Json());
  };
  if (read_shapes(first) != read_shapes(other) || !has_same("/model/heads") ||
      first.read_all_named("tokenizer") != other.read_all_named("tokenizer")) {
    refuse("the checkpoints to average must share one model and tokenizer, and {} differs from {}",
           other.path().string(), first.path().string());
  }
  if (!allow_unrelated && !has_same("/lineage")) {
    refuse(
        "{} and {} come from unrelated runs, so the mean of their weights is no model; give both to generate or "
        "evaluate as an ensemble",
        first.path().string(), other.path().string());
  }
}

}  // namespace

void average_checkpoints(const std::vector<StoredFolder>& checkpoints, bool allow_unrelated, FolderWriter& writer) {
  for (const StoredFolder& checkpoint : checkpoints) check_compatible(checkpoints.front(), checkpoint, allow_unrelated);
  const StoredFolder& last = checkpoints.back();
  CheckpointContents mean{{}, last.read_all_named("tokenizer"), {}, {}};
  for (const char* key : {"update", "lineage", "model", "search", "train"}) {
    if (last.manifest().contains(key)) mean.fields[key] = last.manifest().at(key);
  }

  Arrays means;
  float count = 0;
  for (const StoredFolder& checkpoint : checkpoints) {
    const Arrays weights = read_weights(checkpoint);
    if (++count == 1) means = weights;
    for (auto& [name, array] : means) {
      const auto step_towards = [&](float old, float value) { return old + (value - old) / count; };
      std::ranges::transform(array.values, weights.at(name).values, array.values.begin(), step_towards);
    }
    mean.fields["averaged"].push_back(checkpoint.manifest().at("update"));
  }
  for (const auto& [name, array] : means) mean.weights[name] = [values = &array] { return *values; };
  write_checkpoint(writer, mean);
}

}  // namespace convoy
