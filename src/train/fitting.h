// Defaults that depend on the job. Each function gives a table of values by option name. None depends on a limit, so
// raising one changes nothing before it.
#pragma once

#include "base/json.h"
#include "train/settings.h"

namespace convoy {

// For the [generate] table.
Json fit_search_to_corpus(const Corpus& corpus);

// The schedule for fine-tuning. `settings` has its model and its batch size already.
Json fit_fine_tuning(const TrainSettings& settings, const Corpus& corpus);

}  // namespace convoy
