#include "train/run_files.h"

#include "base/errors.h"
#include "checkpoints/lease.h"
#include "checkpoints/ranking.h"
#include "checkpoints/store.h"
#include "report/journal.h"
#include "sharding/corpus.h"

namespace convoy {
namespace {

constexpr const char* kStatusFile = "status.json";

[[noreturn]] void reject_foreign_file(const fs::path& run, const std::string& name) {
  refuse("{} holds something other than a run ({}), and Convoy overwrites nothing; give another --run", run.string(),
         name);
}

bool has_content(const fs::path& path) { return fs::exists(path) && !fs::is_empty(path); }

// Runs of format version 1 have no status, and may have.
bool has_never_saved(const fs::path& run) {
  if (!fs::exists(run / kStatusFile)) return false;
  const Json status = Json::parse(read_file(run / kStatusFile), nullptr, /*allow_exceptions=*/false);
  return status.contains("checkpoint") && status["checkpoint"].is_null();
}

}  // namespace

std::string read_run_recipe(const fs::path& run) {
  const std::string text = fs::is_regular_file(run / kRecipeFile) ? read_file(run / kRecipeFile) : "";
  return text.starts_with(kRunRecipeHeading) ? text : "";
}

void check_run_directory(const fs::path& run) {
  if (fs::exists(run) && !fs::is_directory(run)) reject_foreign_file(run, "it is a file");
  if (fs::exists(run / "manifest.json")) reject_foreign_file(run, "manifest.json");
  if (!CheckpointStore(run).updates().empty()) return;
  if (read_run_recipe(run).empty()) {
    for (const char* name : {kRecipeFile, kMetricsFile, kSamplesFile, kStartsFile, kStatusFile, kRankingFile,
                             "report.html", "tensorboard", "checkpoints", "STOP"}) {
      if (has_content(run / name)) reject_foreign_file(run, name);
    }
    if (fs::exists(run / "lease") && !Lease::is_lease_file(run / "lease")) reject_foreign_file(run, "lease");
  } else if (has_content(run / kMetricsFile) && !has_never_saved(run)) {
    refuse("{} has a history but no checkpoint, and starting again would erase it; restore {}, or give another --run",
           run.string(), (run / "checkpoints").string());
  }
}

Json RunStatus::to_json() const {
  constexpr std::array kNames = {"running", "stopped", "finished", "failed"};
  return {{"state", kNames.at(static_cast<size_t>(state))},
          {"reason", reason.empty() ? Json() : Json(reason)},
          {"update", update},
          {"checkpoint", checkpoint < 0 ? Json() : Json(checkpoint)}};
}

void write_run_status(const fs::path& run, const RunStatus& status) {
  replace_file(run / kStatusFile, to_text(status.to_json()) + "\n");
}

}  // namespace convoy
