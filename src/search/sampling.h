#pragma once

#include "search/frontier.h"

namespace convoy {

// `settings.beam` independent samples for each sentence of the frontier, in the order drawn. A sentence's draws depend
// only on the seed and its entry in `keys`, such as its line's number, and so not on how sentences are batched.
std::vector<Hypotheses> sample(Frontier& frontier, const SearchSettings& settings, const std::vector<int64_t>& keys);

}  // namespace convoy
