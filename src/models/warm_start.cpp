#include "models/warm_start.h"

#include <set>
#include <unordered_map>

#include "base/arithmetic.h"
#include "base/errors.h"
#include "base/log.h"
#include "base/strings.h"
#include "models/arrays.h"
#include "text/word_vectors.h"

namespace convoy {
namespace {

const Tokenizer& vocabulary_of(const std::string& name, const Codec& codec) {
  return name == "source_embedding" ? codec.source() : codec.target();
}

void copy_rows_by_token(const std::string& name, const Array& from, const Tokenizer& old_tokens, Array& to,
                        const Tokenizer& tokens) {
  std::unordered_map<std::string, size_t> old_rows;
  for (Token token = kSpecialTokens; token < old_tokens.size(); ++token) {
    old_rows.emplace(old_tokens.spelling(token), token);
  }
  const size_t width = to.values.size() / tokens.size();
  int carried = 0;
  for (Token token = 0; token < tokens.size(); ++token) {
    const auto found = old_rows.find(tokens.spelling(token));
    if (token >= kSpecialTokens && found == old_rows.end()) continue;
    std::copy_n(&from.values[(token < kSpecialTokens ? token : found->second) * width], width,
                &to.values[token * width]);
    ++carried;
  }
  log::info("{}: {} of {} tokens carry over", name, with_commas(carried), with_commas(tokens.size()));
}

// The flags that give a valid model with embeddings of `width`.
std::string suggest_embedding_flags(const ModelSettings& settings, int width) {
  if (settings.architecture != "transformer") {
    return fmt::format("use --embedding {}{}", width,
                       settings.tie_output && width != settings.width ? " --no-tie-output" : "");
  }
  int head_count = std::min(settings.heads, width);
  while (width % head_count != 0) --head_count;
  return fmt::format("use --width {} --heads {}{}", width, head_count, settings.embedding > 0 ? " --embedding 0" : "");
}

}  // namespace

void start_from_checkpoint(Model& model, const StoredFolder& checkpoint) {
  const Arrays old_weights = read_weights(checkpoint);
  std::set<std::string> used_names;
  const Codec old_codec(checkpoint.read_all_named(Codec::kFilePrefix));
  ParameterSet& parameters = model.parameters();
  for (const Parameter& parameter : parameters.all()) {
    const std::string& name = parameter.name;
    Array array = array_of(parameter, parameters.master());
    const bool is_embedding = name.ends_with("embedding"), by_token = is_embedding || name.starts_with("output.");
    auto old = old_weights.find(name);
    if (old == old_weights.end() && is_embedding) {
      old = old_weights.find(name == "embedding" ? "target_embedding" : "embedding");
    }
    const auto fixed_part = [&](const Array& some) {
      return std::vector(some.shape.begin() + (by_token ? 1 : 0), some.shape.end());
    };
    if (old == old_weights.end() || fixed_part(old->second) != fixed_part(array)) {
      refuse("{} has no {} of this model's shape; with --init-from, leave the model's settings as they are",
             checkpoint.path().string(), name);
    }
    used_names.insert(old->first);
    if (by_token && old_codec.digest() != model.codec().digest()) {
      copy_rows_by_token(name, old->second, vocabulary_of(old->first, old_codec), array,
                         vocabulary_of(name, model.codec()));
    } else {
      array = old->second;
    }
    set_values(parameter, parameters.master(), array.values);
  }
  parameters.refresh_working();
  if (used_names.size() < old_weights.size()) {
    const ModelSettings old = Model::settings_in(checkpoint), &now = model.settings();
    log::info("Keeping the first {} of {} encoder layers and {} of {} decoder layers: {} of the {} arrays in {}",
              now.encoder_layers, old.encoder_layers, now.decoder_layers, old.decoder_layers, used_names.size(),
              old_weights.size(), checkpoint.path().string());
  }
}

void start_from_vectors(Model& model, const std::string& path) {
  ParameterSet& parameters = model.parameters();
  for (const Parameter& parameter : parameters.all()) {
    const std::string& name = parameter.name;
    if (!name.ends_with("embedding")) continue;
    Array array = array_of(parameter, parameters.master());
    const Tokenizer& tokens = vocabulary_of(name, model.codec());
    const auto vectors =
        read_word_vectors(path, tokens, model.settings().embedding_width(), model.codec().settings().cleaning.lowercase,
                          [&](int width) { return suggest_embedding_flags(model.settings(), width); });
    for (const auto& [token, vector] : vectors) std::ranges::copy(vector, &array.values[token * vector.size()]);
    set_values(parameter, parameters.master(), array.values);
    log::info("{}: {} has vectors for {} of {} words ({:.1f}%)", name, path, with_commas(std::ssize(vectors)),
              with_commas(tokens.size() - kSpecialTokens), 100 * ratio(vectors.size(), tokens.size() - kSpecialTokens));
  }
  parameters.refresh_working();
}

}  // namespace convoy
