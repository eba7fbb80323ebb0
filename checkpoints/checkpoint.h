// A checkpoint is a stored folder of named arrays and small files. It knows no model, and no number of ranks.
#pragma once

#include <map>
#include <stdexcept>
#include <vector>

#include "base/manifest.h"

namespace convoy {

void migrate_checkpoint_manifest(Json& manifest);

constexpr FolderFormat kCheckpointFormat{.kind = "checkpoint", .version = 2, .migrate = migrate_checkpoint_manifest};
constexpr const char* kModelFile = "model.h5";
constexpr const char* kOptimizerFile = "optimizer.h5";

struct Array {
  std::vector<size_t> shape;
  std::vector<float> values;
};

using Arrays = std::map<std::string, Array>;

// Each is made when it is written, so that saving needs room for only one at a time.
using LazyArrays = std::map<std::string, std::function<Array()>>;

struct CheckpointContents {
  Json fields;  // of the manifest
  FileContents files;
  LazyArrays weights;
  LazyArrays optimizer;  // empty in a checkpoint that is only a model
};

// Training has ruined the weights.
struct DivergenceError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Adds `parameters` and `weights_digest` to the fields. Throws a DivergenceError for NaN or Inf.
void write_checkpoint(FolderWriter& writer, const CheckpointContents& contents);

// All the model's weights. Whoever needs one array at a time reads it through an Hdf5Reader.
Arrays read_weights(const StoredFolder& checkpoint);

// Of the model's arrays.
std::map<std::string, std::vector<size_t>> read_shapes(const StoredFolder& checkpoint);
int64_t element_count(const std::vector<size_t>& shape);

}  // namespace convoy
