#include "train/run_folder.h"

#include <utility>

#include "base/errors.h"
#include "base/hash.h"
#include "base/log.h"
#include "base/serializer.h"
#include "models/arrays.h"

namespace convoy {
namespace {

fs::path create_run_directory(const fs::path& run) {
  check_run_directory(run);
  create_folder(run);
  return run;
}

// Returns a description of each change. Search settings may all change.
template <class Settings>
Strings list_changes(Settings before, Settings now, const std::string& run) {
  const Options old_options = Options::of(before), options = Options::of(now);
  Strings changes;
  for (const Option& option : options.all()) {
    const Json old_value = old_options.at(option.name).value();
    if (option.on_resume == OnResume::kIgnore || option.value() == old_value) continue;
    changes.push_back(fmt::format("--{} changes from {} to {}", option.name, old_value.dump(), option.value().dump()));
    if (option.on_resume == OnResume::kRefuse && !std::is_same_v<Settings, SearchSettings>) {
      refuse("{} cannot resume if {}; leave it out of the flags and the recipe file, or give another --run", run,
             changes.back());
    }
  }
  return changes;
}

}  // namespace

RunFolder::RunFolder(const TrainSettings& settings, const Corpus& corpus, const Workplace& workplace)
    : settings_(settings),
      corpus_(corpus),
      workplace_(workplace),
      path_(create_run_directory(settings.run)),
      lease_(path_),
      store_(path_),
      resumed_(store_.newest_sound()),
      lineage_(find_lineage()) {
  if (resumed_) check_resumable(*resumed_);
  fs::remove(path_ / "STOP");
}

void RunFolder::check_resumable(const StoredFolder& checkpoint) const {
  const Json& manifest = checkpoint.manifest();
  if (!manifest.contains("state")) {
    refuse("{} is only a model, with no state to resume; use --init-from", checkpoint.path().string());
  }
  if (manifest.at("corpus") != fields_for({}).at("corpus")) {
    const bool same_tokenizer = checkpoint.read_all_named(Codec::kFilePrefix) == corpus_.codec().files();
    refuse(
        "{} is not the corpus that {} was trained on: its {}. Give that corpus, or start a new --run with --init-from "
        "{}{}",
        settings_.corpus, settings_.run, same_tokenizer ? "pairs or shards differ" : "tokenizer differs", settings_.run,
        same_tokenizer ? "" : " on a corpus prepared with --tokenizer-from " + settings_.run);
  }

  for (const std::string& change :
       list_changes(Serializer::read<TrainSettings>(manifest.at("train")), settings_, settings_.run)) {
    log::info("On resuming, {}", change);
  }
  for (const std::string& change :
       list_changes(Serializer::read<SearchSettings>(manifest.at("search")), settings_.search, settings_.run)) {
    log::info("On resuming, the search's {}", change);
  }
  const std::string precision = workplace_.get_precision_name(), old_precision = manifest.value("precision", precision);
  if (precision != old_precision) log::info("On resuming, --precision changes from {} to {}", old_precision, precision);
}

std::string RunFolder::find_lineage() const {
  if (resumed_) return resumed_->manifest().at("lineage");
  if (!settings_.initial_checkpoint.empty()) {
    return StoredFolder(settings_.initial_checkpoint, kCheckpointFormat).manifest().at("lineage");
  }
  return digest_of(corpus_.digest() + to_text(Serializer::write(settings_)));
}

void RunFolder::truncate_ranking() {
  std::erase_if(ranking_.scores, [&](const auto& entry) { return entry.first > last_saved_; });
  write_ranking(path_, ranking_);
}

void RunFolder::begin(const RunState& state, int ranks, const std::string& recipe) {
  if (resumed_) last_saved_ = state.update;
  replace_file(path_ / kRecipeFile, std::string(kRunRecipeHeading) + recipe);
  store_.set_aside_after(last_saved_, "damaged");
  write_run_status(path_, {.update = state.update, .checkpoint = last_saved_});
  ranking_ = {settings_.best_by, read_ranking(path_).scores};
  if (state.verdicts.best != kNoUpdate) ranking_.scores[state.verdicts.best] = state.verdicts.best_merit;
  truncate_ranking();
  journal_.emplace(path_, state.journal, state.update, ranks);
}

void RunFolder::record_validation(int64_t update, double merit) {
  lease_.check();
  ranking_.scores[update] = merit;
  write_ranking(path_, ranking_);
}

void RunFolder::record_end(const RunStatus& status) {
  if (!journal_) return;  // this start changed nothing
  lease_.check();
  write_run_status(path_, status);
}

std::string RunFolder::roll_back(int64_t last_good_checkpoint) {
  lease_.check();
  store_.set_aside_after(last_good_checkpoint, "diverged");
  const std::vector<int64_t> updates = store_.updates();
  last_saved_ = updates.empty() ? kNoUpdate : updates.back();
  truncate_ranking();
  if (updates.empty()) return "no checkpoint precedes it, so the run starts afresh: give a lower --lr";
  return fmt::format("the last good checkpoint is {}: resume with a lower --lr", store_.path_of(last_saved_).string());
}

void RunFolder::wait_for_save() const {
  if (saving_.valid()) saving_.wait();
}

Journal& RunFolder::journal() {
  lease_.check();
  return journal_.value();
}

Json RunFolder::fields_for(const RunState& state) const {
  const Verdicts& verdicts = state.verdicts;
  Json needs = Json::array();
  if (verdicts.best != kNoUpdate) needs.push_back(verdicts.best);
  if (verdicts.pending) needs.push_back(verdicts.last_started);
  return {{"update", state.update},
          {"best", verdicts.best == kNoUpdate ? Json() : Json(verdicts.best)},
          {"needs", needs},
          {"corpus", {{"digest", corpus_.digest()}, {"shards", corpus_.shards()}}},
          {"lineage", lineage_},
          {"precision", workplace_.get_precision_name()},
          {"model", Serializer::write(settings_.model)},
          {"search", Serializer::write(settings_.search)},
          {"train", Serializer::write(settings_)},
          {"state", Serializer::write(state)}};
}

std::shared_future<void> RunFolder::save(const RunState& state, const Model& model,
                                         const std::function<Updater::Buffers()>& buffers) {
  if (saving_.valid()) saving_.get();
  const bool is_new = std::exchange(last_saved_, state.update) != state.update;
  auto write = [this, &model, state, fields = fields_for(state), folder = store_.path_of(state.update), is_new,
                held = is_new ? buffers() : Updater::Buffers{}]() mutable {
    const Updater::Buffers saved = std::move(held);  // freed when written, not when the future is
    lease_.check();
    Journal::sync(path_);
    if (is_new) {
      ops::enter_lane(workplace_.hardware.device, ops::Lane::kSaving);
      CheckpointContents contents{
          fields, model.codec().files(), lazy_arrays(model.parameters(), "", saved.weights), {}};
      for (const auto& [prefix, buffer] : saved.optimizer) {
        contents.optimizer.merge(lazy_arrays(model.parameters(), prefix, buffer));
      }
      FolderWriter writer(folder, kCheckpointFormat);
      write_checkpoint(writer, contents);
      write_run_status(path_, {.update = state.update, .checkpoint = state.update});
    } else {
      StoredFolder(folder, kCheckpointFormat).amend(fields);
    }
    store_.prune(settings_.keep, state.closed ? kNoUpdate : state.health.last_good_checkpoint);
  };
  return saving_ = std::async(std::launch::async, std::move(write));
}

void RunFolder::poll() {
  if (saving_.valid() && !is_saving()) std::exchange(saving_, {}).get();
}

}  // namespace convoy
