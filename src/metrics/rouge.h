#pragma once

#include <string_view>

namespace convoy {

// F-measures from 0 to 100.
struct Rouge {
  double one = 0, two = 0, longest = 0;
};

// ROUGE (Lin 2004) of lowercased runs of letters and digits, without stemming. On ASCII it equals Google's rouge-score,
// which drops all other letters. In scripts without spaces, each character is a word.
Rouge rouge(std::string_view hypothesis, std::string_view reference);

}  // namespace convoy
