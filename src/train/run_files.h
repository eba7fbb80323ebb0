// The files by which a run is recognised, and by which other programs learn its state.
#pragma once

#include "base/files.h"
#include "base/json.h"

namespace convoy {

// The first line of a run's recipe.toml, which tells it from a user's own.
constexpr std::string_view kRunRecipeHeading =
    "# Every setting of this run. Convoy writes this file anew at each start.\n";

// Empty unless Convoy wrote RUN/recipe.toml.
std::string read_run_recipe(const fs::path& run);

// Rejects a directory in which training would overwrite a user's file, or erase a run's history.
void check_run_directory(const fs::path& run);

// RUN/status.json, which docs/formats.md describes.
struct RunStatus {
  enum class State : std::uint8_t { kRunning, kStopped, kFinished, kFailed };

  State state = State::kRunning;
  std::string reason;
  int64_t update = 0;
  int64_t checkpoint = -1;  // the update of the newest, if there is one

  Json to_json() const;
};

void write_run_status(const fs::path& run, const RunStatus& status);

}  // namespace convoy
