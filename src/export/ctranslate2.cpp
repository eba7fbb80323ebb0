// CTranslate2's model format, version 6, with revision 7 of its TransformerSpec.
#include "base/errors.h"
#include "base/hash.h"
#include "export/export.h"
#include "kernels/add_norm.h"
#include "models/model.h"
#include "models/positions.h"

namespace convoy {
namespace {

template <class T>
std::string number(T value) {
  return std::string(bytes_of<T>({&value, 1}));
}

std::string text(const std::string& value) { return number<uint16_t>(value.size() + 1) + value + '\0'; }

class ModelFile {
 public:
  explicit ModelFile(const StoredFolder& checkpoint) : weights_(read_weights(checkpoint)) {}

  bool has(const std::string& ours) const { return weights_.contains(ours); }
  void add_own(const std::string& ours, Array array) { weights_[ours] = std::move(array); }

  // An array that is used again becomes an alias of its first name.
  void add(const std::string& theirs, const std::string& ours) {
    if (const auto [first, is_new] = names_.emplace(ours, theirs); !is_new) {
      aliases_.push_back(text(theirs) + text(first->second));
    } else {
      add_variable(theirs, weights_.at(ours).shape, kFloat32, bytes_of<float>(weights_.at(ours).values));
    }
  }

  void add_flag(const std::string& name, bool value) { add_variable(name, {}, kInt8, number<int8_t>(value ? 1 : 0)); }
  void add_count(const std::string& name, int value) {
    add_variable(name, {}, kInt16, number(static_cast<int16_t>(value)));
  }

  void add_norm(const std::string& theirs, const std::string& ours) {
    add(theirs + "/layer_norm/gamma", ours + ".norm.gain");
    add(theirs + "/layer_norm/beta", ours + ".norm.shift");
  }

  void add_sublayer(const std::string& theirs, const std::string& ours, const std::string& memory = "") {
    add_norm(theirs, ours);
    for (int i = 0; const std::string& linear : {ours + ".in", memory, ours + ".out"}) {
      if (linear.empty()) continue;
      add(fmt::format("{}/linear_{}/weight", theirs, i), linear + ".weight");
      add(fmt::format("{}/linear_{}/bias", theirs, i++), linear + ".bias");
    }
  }

  std::string bytes() const {
    std::string all = number<uint32_t>(6) + text("TransformerSpec") + number<uint32_t>(7);
    for (const Strings* section : {&variables_, &aliases_}) {
      all += number<uint32_t>(section->size());
      for (const std::string& entry : *section) all += entry;
    }
    return all;
  }

 private:
  enum Type : std::uint8_t { kFloat32, kInt8, kInt16 };

  void add_variable(const std::string& name, const std::vector<size_t>& shape, Type type, std::string_view data) {
    std::string& entry = variables_.emplace_back(text(name) + number<uint8_t>(shape.size()));
    for (const size_t size : shape) entry += number<uint32_t>(size);
    entry.append(number(type) + number<uint32_t>(data.size())).append(data);
  }

  Arrays weights_;
  std::map<std::string, std::string> names_;
  Strings variables_, aliases_;
};

std::string vocabulary_file(const Tokenizer& tokenizer) {
  Strings tokens;
  for (Token token = 0; token < tokenizer.size(); ++token) {
    tokens.push_back(tokenizer.spelling(token));
    if (token >= kSpecialTokens && (tokens.back() == tokens[kEndMark] || tokens.back() == tokens[kUnknown])) {
      refuse(
          "the vocabulary has the ordinary word {}, which CTranslate2 cannot tell from its special token; use --format "
          "safetensors",
          tokens.back());
    }
  }
  return to_text(tokens, 1);
}

void add_side(ModelFile& file, const ModelSettings& settings, const std::string& side, int layers) {
  file.add_count(side + "/num_heads", settings.heads);
  file.add_flag(side + "/pre_norm", settings.norm == "pre");
  file.add_flag(side + "/scale_embeddings", true);
  file.add(side + "/position_encodings/encodings", "positions");  // its own table starts at position 1
  if (settings.norm == "pre") file.add_norm(side, side);
  for (int layer = 0; layer < layers; ++layer) {
    const std::string theirs = fmt::format("{}/layer_{}", side, layer), ours = fmt::format("{}.{}", side, layer);
    file.add_sublayer(theirs + "/self_attention", ours + ".self");
    if (side == "decoder") file.add_sublayer(theirs + "/attention", ours + ".cross", fmt::format("memory.{}", layer));
    file.add_sublayer(theirs + "/ffn", ours + ".feed_forward");
  }
}

}  // namespace

FileContents as_ctranslate2(const StoredFolder& checkpoint) {
  const ModelSettings settings = Model::settings_in(checkpoint);
  if (settings.architecture != "transformer" || settings.pointer) {
    refuse("CTranslate2's format holds only Transformers without a pointer, and {} {}; use --format safetensors",
           checkpoint.path().string(), settings.architecture == "transformer" ? "has a pointer" : "is an LSTM");
  }
  ModelFile file(checkpoint);
  file.add_own("positions", {{kMaxTokens, static_cast<size_t>(settings.width)}, sinusoids(kMaxTokens, settings.width)});
  const bool shared = file.has("embedding");
  const std::string target_embedding = shared ? "embedding" : "target_embedding";
  file.add("encoder/embeddings_0/weight", shared ? "embedding" : "source_embedding");
  file.add("decoder/embeddings/weight", target_embedding);
  file.add("decoder/projection/weight", settings.tie_output ? target_embedding : "output.weight");
  add_side(file, settings, "encoder", settings.encoder_layers);
  add_side(file, settings, "decoder", settings.decoder_layers);

  FileContents files = checkpoint.read_all_named(Codec::kFilePrefix);
  const Codec codec(files);
  const std::string end = codec.target().spelling(kEndMark);
  files["model.bin"] = file.bytes();
  files["source_vocabulary.json"] = vocabulary_file(codec.source());
  files["target_vocabulary.json"] = vocabulary_file(codec.target());
  files["config.json"] = to_text({{"add_source_bos", false},
                                  {"add_source_eos", true},
                                  {"bos_token", end},
                                  {"decoder_start_token", end},
                                  {"eos_token", end},
                                  {"unk_token", codec.target().spelling(kUnknown)},
                                  {"layer_norm_epsilon", kernels::kNormEpsilon}},
                                 2);
  return files;
}

}  // namespace convoy
