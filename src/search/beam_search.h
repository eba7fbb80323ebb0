#pragma once

#include "search/frontier.h"

namespace convoy {

// Up to `settings.beam` hypotheses for each sentence of the frontier. If asked to stop, it returns what it has.
std::vector<Hypotheses> beam_search(Frontier& frontier, const SearchSettings& settings,
                                    const std::stop_token& stop = {});

}  // namespace convoy
