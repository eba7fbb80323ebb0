#pragma once

#include <string_view>

namespace convoy {

// Simon White's similarity, from 0 to 1: the share of adjacent letter pairs, within words and in any case, that two
// texts have in common. Texts without any pair give 1 if they are equal, and 0 otherwise.
double white_similarity(std::string_view a, std::string_view b);

}  // namespace convoy
