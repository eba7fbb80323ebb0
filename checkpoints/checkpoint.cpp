#include "checkpoints/checkpoint.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/errors.h"
#include "base/hash.h"
#include "base/hdf5.h"

namespace convoy {
namespace {

Array write_array(Hdf5Writer& file, const std::string& name, Array array) {
  // Counting is vectorised, and a search that could end early is not.
  if (std::ranges::count_if(array.values, [](float value) { return !std::isfinite(value); }) > 0) {
    refuse<DivergenceError>("tensor {} contains NaN or Inf", name);
  }
  file.add<float>(name, array.values, array.shape);
  return array;
}

}  // namespace

void write_checkpoint(FolderWriter& writer, const CheckpointContents& contents) {
  Digest digest;
  size_t parameters = 0;
  writer.add_hdf5(kModelFile, [&](Hdf5Writer& file) {
    for (const auto& [name, make] : contents.weights) {
      const Array array = write_array(file, name, make());
      digest.add(name);
      digest.add(bytes_of<float>(array.values));
      parameters += array.values.size();
    }
  });
  if (!contents.optimizer.empty()) {
    writer.add_hdf5(kOptimizerFile, [&](Hdf5Writer& file) {
      for (const auto& [name, make] : contents.optimizer) write_array(file, name, make());
    });
  }
  writer.add(contents.files);
  Json fields = contents.fields;
  fields.update({{"parameters", parameters}, {"weights_digest", digest.finish()}});
  writer.commit(fields);
}

Arrays read_weights(const StoredFolder& checkpoint) {
  const auto reader = checkpoint.open_hdf5(kModelFile);
  Arrays arrays;
  for (const std::string& name : reader->names()) arrays[name] = {reader->shape(name), reader->read<float>(name)};
  return arrays;
}

std::map<std::string, std::vector<size_t>> read_shapes(const StoredFolder& checkpoint) {
  const auto reader = checkpoint.open_hdf5(kModelFile);
  std::map<std::string, std::vector<size_t>> shapes;
  for (const std::string& name : reader->names()) shapes[name] = reader->shape(name);
  return shapes;
}

int64_t element_count(const std::vector<size_t>& shape) {
  return std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies<int64_t>());
}

}  // namespace convoy
