// The format is the length of a JSON header, the header, and the arrays' bytes.
#include "base/arithmetic.h"
#include "base/hash.h"
#include "export/export.h"
#include "text/codec.h"

namespace convoy {

FileContents as_safetensors(const StoredFolder& checkpoint) {
  Json entries = {{"__metadata__", {{"format", "pt"}}}};
  std::string data;
  for (const auto& [name, array] : read_weights(checkpoint)) {
    const size_t start = data.size();
    data += bytes_of<float>(array.values);
    entries[name] = {{"dtype", "F32"}, {"shape", array.shape}, {"data_offsets", {start, data.size()}}};
  }
  std::string header = to_text(entries);
  const uint64_t size = round_up(header.size(), 8);
  header.resize(size, ' ');

  FileContents files = checkpoint.read_all_named(Codec::kFilePrefix);
  files["model.safetensors"] = std::string(bytes_of<uint64_t>({&size, 1})) + header + data;
  Json config = checkpoint.manifest().at("model");
  config.update({{"eos_token_id", kEndMark}, {"decoder_start_token_id", kEndMark}, {"unk_token_id", kUnknown}});
  files["config.json"] = to_text(config, 2) + "\n";
  return files;
}

}  // namespace convoy
