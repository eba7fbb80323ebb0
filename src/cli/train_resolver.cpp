#include "cli/train_resolver.h"

#include <algorithm>

#include "base/log.h"
#include "base/serializer.h"
#include "base/strings.h"
#include "checkpoints/lookup.h"
#include "cli/recipes.h"
#include "launch/stop.h"
#include "models/model.h"
#include "train/fitting.h"
#include "train/run_files.h"

namespace convoy {
namespace {

// In RUN/recipe.toml, but not in a checkpoint.
Json get_unsaved_values(const TrainSettings& settings) {
  return {{"init-from", settings.init_from},
          {"remap-vocabulary", settings.remap_vocabulary},
          {"vectors", settings.vectors},
          {"precision", settings.hardware.precision}};
}

class Resolver {
 public:
  Resolver(const Corpus& corpus, Command& command, TrainSettings& settings)
      : corpus_(corpus),
        command_(command),
        settings_(settings),
        options_(command.options),
        search_options_(Options::of(settings.search)) {
    search_options_.assign_known(table_of(command.recipe, "generate"), command.recipe_source);
  }

  void resolve() {
    check_run_directory(settings_.run);
    const Json manifest = CheckpointStore(settings_.run).read_latest_manifest();
    if (manifest.contains("state")) {
      assign_from_run(manifest);
    } else if (CheckpointStore(settings_.run).updates().empty()) {
      assign_for_new_run();
    }
    settings_.search.resolve_length_limits(search_options_);
    reject_unused_flags();
    reject_contradictions();
    // The effective values are what is stored.
    settings_.model.share_embeddings &= corpus_.codec().settings().joint_vocab;
    if (settings_.optimizer.schedule == "inverse-sqrt" && settings_.optimizer.warmup <= 1) {
      settings_.optimizer.decay_start = settings_.optimizer.get_decay_start();
    }
    log_fitted_values(options_, "training");
    log_fitted_values(search_options_, "the search");
  }

 private:
  Json read_last_recipe() const {
    return parse_recipe(read_run_recipe(settings_.run), fs::path(settings_.run) / kRecipeFile);
  }

  void assign_from_run(const Json& manifest) {
    const SettingsSource source{Origin::kRun, settings_.run};
    run_values_ = get_option_values(Serializer::read<TrainSettings>(manifest.at("train")));
    for (const char* name : {"time-limit", "hang-timeout"}) run_values_.erase(name);  // they suit one job
    const Json last_values = table_of(read_last_recipe(), "train"), unsaved_values = get_unsaved_values(settings_);
    for (const auto& entry : unsaved_values.items()) {
      if (last_values.contains(entry.key())) run_values_[entry.key()] = last_values[entry.key()];
    }
    options_.assign(run_values_, source);
    search_options_.assign(get_option_values(Serializer::read<SearchSettings>(manifest.at("search"))), source);
    is_resuming_ = true;

    // If the old file is gone, the new path may be where it was moved to.
    for (const char* name : {"init-from", "vectors"}) {
      if (!options_.is_changed_by_flag(name) || !run_values_.contains(name)) continue;
      const std::string old_path = run_values_[name], path = options_.at(name).value();
      std::error_code missing;
      if (old_path.empty() || (fs::exists(old_path) && !fs::equivalent(old_path, path, missing))) {
        refuse("--{} {} has no effect, since {} has started already; leave it out to resume, or give another --run",
               name, path, settings_.run);
      }
    }
  }

  void assign_for_new_run() {
    // A run that was killed before its first checkpoint has only its recipe.
    const auto is_location = [](const auto& flag) {
      return std::ranges::count(std::array{"corpus", "run", "device", "share-gpu", "threads", "json"}, flag.key()) > 0;
    };
    const auto flags = command_.flags.items();
    if (std::all_of(flags.begin(), flags.end(), is_location)) {
      const Json recipe = read_last_recipe();
      options_.assign(table_of(recipe, "train"), {Origin::kRun, settings_.run});
      search_options_.assign(table_of(recipe, "generate"), {Origin::kRun, settings_.run});
    }
    search_options_.assign(fit_search_to_corpus(corpus_), {Origin::kFitted, "the corpus"});
    if (!settings_.init_from.empty()) assign_from_initial_model(find_model(settings_.init_from));
  }

  void assign_from_initial_model(const StoredFolder& checkpoint) {
    const std::string& name = settings_.init_from;
    if (!settings_.remap_vocabulary &&
        Codec(checkpoint.read_all_named(Codec::kFilePrefix)).digest() != corpus_.codec().digest()) {
      refuse("{} has another tokenizer than {}; prepare the corpus with --tokenizer-from {}", settings_.corpus, name,
             name);
    }
    settings_.initial_checkpoint = checkpoint.path();

    // The weights only fit their own shape, so that goes over any recipe but the one that names the model.
    Json shape = get_option_values(Model::settings_in(checkpoint));
    options_.assign({{"coverage", shape.at("coverage")}}, {Origin::kModel, name});
    for (const char* key : {"dropout", "label-smoothing", "coverage"}) shape.erase(key);
    for (const auto& [key, value] : shape.items()) {
      if (options_.get_origin(key) < options_.get_origin("init-from")) {
        options_.assign({{key, value}}, {Origin::kModelShape, name});
      }
    }
    // Any other change shows in the names or the shapes of the weights.
    for (const char* key : {"architecture", "heads", "norm"}) {
      if (options_.at(key).value() != shape.at(key)) {
        refuse("{} does not fit the weights of {}, which has {}; leave it out", options_.at(key).describe(), name,
               to_text(shape.at(key)));
      }
    }
    options_.assign(fit_fine_tuning(settings_, corpus_), {Origin::kFitted, "fine-tuning"});

    // What was fitted to the new corpus stays, except that outputs may be as long as before.
    Json search = get_option_values(Serializer::read<SearchSettings>(checkpoint.manifest().at("search")));
    if (search.at("length-ratio") < settings_.search.length_ratio) search.erase("length-ratio");
    for (const char* key : {"split-sentences", "copy-untranslatable"}) search.erase(key);
    search_options_.assign(search, {Origin::kModel, name});
  }

  // A flag that repeats the run's own value is accepted, so that the same command always resumes.
  void reject_flags_if(bool is_unused, Strings names, const std::string& condition) const {
    std::erase_if(
        names, [&](const std::string& name) { return run_values_.value(name, Json()) == options_.at(name).value(); });
    if (is_unused) options_.reject_unused_flags(names, condition);
  }

  void reject_unused_flags() const {
    const ModelSettings& model = settings_.model;
    const bool is_transformer = model.architecture == "transformer";
    const std::string with_architecture = "with " + options_.at("architecture").describe();
    reject_flags_if(!is_transformer, {"heads", "feed-forward", "norm"}, with_architecture);
    reject_flags_if(is_transformer, {"bidirectional", "attention"}, with_architecture);
    const std::string& schedule = settings_.optimizer.schedule;
    reject_flags_if(schedule != "cosine", {"decay-updates"}, "without --schedule cosine");
    reject_flags_if(schedule != "inverse-sqrt", {"decay-start"}, "without --schedule inverse-sqrt");
    reject_flags_if(settings_.optimizer.decay_start < settings_.optimizer.warmup, {"decay-start"}, "below --warmup");
    reject_flags_if(settings_.batch.sentences > 0, {"length-group"}, "without --batch-tokens");
    reject_flags_if(settings_.init_from.empty(), {"remap-vocabulary"}, "without --init-from");
    const bool lacks_validation = corpus_.validation_sets().empty();
    const std::string without_validation = fmt::format("since {} has no validation set", settings_.corpus);
    reject_flags_if(lacks_validation, {"best-by", "tokenize"}, without_validation);
    reject_flags_if(lacks_validation && settings_.patience > 0, {"patience"}, without_validation);
    if (!is_resuming_ && command_.flags.value("share-embeddings", false) && !corpus_.codec().settings().joint_vocab) {
      refuse("--share-embeddings needs a corpus that was prepared with --joint-vocab");
    }
  }

  void reject_contradictions() const {
    if (settings_.batch.tokens == 0 && settings_.batch.sentences == 0) {
      refuse("--batch-tokens or --batch-sentences must be above 0");
    }
    const OptimizerSettings& optimizer = settings_.optimizer;
    if (optimizer.schedule == "cosine" && optimizer.decay_updates <= optimizer.warmup) {
      refuse("--schedule cosine needs --decay-updates above --warmup, {}", optimizer.warmup);
    }
    if (settings_.freeze_embeddings && optimizer.weight_decay > 0) {
      refuse("{} would shrink frozen embeddings; give --weight-decay 0 with --freeze-embeddings",
             options_.at("weight-decay").describe());
    }
    for (const std::string& duration : {settings_.save_interval, settings_.time_limit, settings_.hang_timeout}) {
      parse_duration(duration);
    }
  }

  static void log_fitted_values(const Options& options, const char* subject) {
    Strings fitted;
    for (const Option& option : options.all()) {
      if (option.source.origin == Origin::kFitted) {
        fitted.push_back(fmt::format("{} = {}", option.name, to_text(option.value())));
      }
    }
    if (!fitted.empty()) log::info("Fitted for {}: {}", subject, join(fitted, ", "));
  }

  const Corpus& corpus_;
  Command& command_;
  TrainSettings& settings_;
  Options& options_;
  Options search_options_;
  Json run_values_ = Json::object();
  bool is_resuming_ = false;
};

}  // namespace

void resolve_train_settings(const World& world, const Corpus& corpus, Command& command, TrainSettings& settings) {
  if (command.recipe_name.empty()) {
    const std::string name = corpus.folder().path() / kRecipeFile;
    command.use_recipe(parse_recipe(corpus.recipe(), name), {Origin::kRecipe, name});
  }
  if (world.leads()) Resolver(corpus, command, settings).resolve();
  const Json resolved = Json::parse(world.broadcast(to_text({{"train", Serializer::write(settings)},
                                                             {"search", Serializer::write(settings.search)},
                                                             {"unsaved", get_unsaved_values(settings)}})));
  settings.initial_checkpoint = world.broadcast(settings.initial_checkpoint);
  if (world.leads()) return;
  settings = Serializer::read(resolved.at("train"), settings);
  settings.search = Serializer::read(resolved.at("search"), settings.search);
  command.options.assign(resolved.at("unsaved"), {});
}

std::string format_train_recipe(const TrainSettings& settings) {
  Json table = get_option_values(settings);
  table.update(get_unsaved_values(settings));
  return recipe_as_toml({{"train", table}, {"generate", get_option_values(settings.search)}});
}

}  // namespace convoy
