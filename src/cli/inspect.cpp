#include <fmt/ranges.h>

#include "base/strings.h"
#include "checkpoints/lookup.h"
#include "cli/command.h"
#include "cli/output.h"
#include "report/journal.h"
#include "sharding/shard.h"

namespace convoy {
namespace {

Json picked(const Json& manifest, std::initializer_list<const char*> keys) {
  Json facts;
  for (const char* key : keys) {
    if (manifest.contains(key)) facts[key] = manifest[key];
  }
  return facts;
}

Json describe_corpus(const Corpus& corpus) {
  Json facts = picked(corpus.folder().manifest(), {"version", "pairs", "digest", "shards", "tokens", "longest"});
  const Codec& codec = corpus.codec();
  facts["tokenizer"] = codec.settings().tokenizer;
  facts["vocabulary"] = {{"source", codec.source().size()}, {"target", codec.target().size()}};
  for (EncodedPair& pair : ShardReader(corpus, 0).read(0, 5)) {
    for (Token& token : pair.source) token = token < codec.source().size() ? token : kUnknown;
    facts["first_pairs"].push_back(
        {{"source", codec.source().decode(pair.source)}, {"target", codec.decode_target(pair.target, {})}});
  }
  return facts;
}

Json best_scores(const fs::path& run) {
  Json best = Json::object();
  for (const Json& event : read_events(run / kMetricsFile)) {
    if (event.value("event", "") != "valid") continue;
    for (const auto& [name, value] : event.items()) {
      if (!value.is_number_float()) continue;
      if (!best.contains(name) || (name == "loss" ? value < best[name]["value"] : value > best[name]["value"])) {
        best[name] = {{"value", value}, {"update", event.at("update")}};
      }
    }
  }
  return best;
}

Json describe_model(const fs::path& path) {
  const StoredFolder checkpoint = find_newest(path);
  Json facts =
      picked(checkpoint.manifest(), {"version", "update", "parameters", "weights_digest", "averaged", "model"});
  if (checkpoint.path() != path) {
    const std::vector<int64_t> validated = CheckpointStore(path).list_best_first();
    facts.update({{"checkpoints", CheckpointStore(path).updates()},
                  {"best", validated.empty() ? Json() : Json(validated.front())},
                  {"best_scores", best_scores(path)}});
  }
  for (const auto& [name, shape] : read_shapes(checkpoint)) {
    facts["layers"][name] = {{"shape", shape}, {"parameters", element_count(shape)}};
  }
  return facts;
}

std::string in_words(const Json& value) {
  if (value.is_number_integer()) return with_commas(value);
  if (value.is_number()) return fmt::format("{:.6g}", value.get<double>());
  if (!value.is_structured()) {
    return value.is_string() ? value.get<std::string>() : value.is_null() ? "none" : value.dump();
  }
  Strings parts;
  for (const auto& [key, part] : value.items()) {
    parts.push_back(value.is_array() ? in_words(part) : key + ": " + in_words(part));
  }
  return value.is_array() ? "[" + join(parts, "; ") + "]" : join(parts, "   ");
}

void print_facts(const Json& facts) {
  for (const auto& [key, value] : facts.items()) {
    const bool is_list = value.is_structured() && !value.empty() &&
                         (value.front().is_structured() || (value.is_object() && value.size() > 4));
    print_output("{:<16}{}\n", key, is_list ? "" : in_words(value));
    if (!is_list) continue;
    for (const auto& [name, part] : value.items()) {
      print_output("  {:<{}}{}\n", value.is_array() ? "" : name, value.is_array() ? 0 : 38, in_words(part));
    }
  }
}

class Inspect final : public Command {
 public:
  Inspect() : Command("inspect", "Describe a corpus, a run or a checkpoint") {
    options.add("PATH", path_, "A corpus, a run (its newest checkpoint) or one checkpoint").positional();
    options.add("json", json_, "Print JSON");
  }

  ExitStatus run(const World& /*world*/) override {
    const bool is_corpus = StoredFolder::is_kind(path_, kCorpusFormat) || fs::exists(fs::path(path_) / kLengthsFile);
    const Json facts = is_corpus ? describe_corpus(Corpus(path_)) : describe_model(path_);
    json_ ? print_output("{}\n", to_text(facts)) : print_facts(facts);
    return kDone;
  }

 private:
  std::string path_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> make_inspect_command() { return std::make_unique<Inspect>(); }

}  // namespace convoy
