// Estimates of a search's memory, which bound its batches.
#pragma once

#include "search/frontier.h"

namespace convoy {

// For one hypothesis's scores of the whole vocabulary, in one step.
int64_t estimate_score_bytes(const Ensemble& models, const SearchSettings& settings);

// How many sentences of up to `source_length` tokens to search together: at least 1, and at most settings.batch_size.
// It rejects a sentence that alone needs over half of a GPU's memory, or 16 GB on CPUs.
// It depends on a GPU's total memory and not on what is free, since the batch affects rounding.
size_t choose_sentence_count(const Ensemble& models, const SearchSettings& settings, size_t source_length);

}  // namespace convoy
