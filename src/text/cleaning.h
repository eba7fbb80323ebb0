#pragma once

#include <string>
#include <string_view>

#include "base/options.h"

namespace convoy {

struct CleaningSettings {
  bool lowercase = false;
  std::string punctuation = "keep";
  bool delete_digits = false;
  // A tokenizer keeps the rules that it was made with. Version 1 replaces no-break spaces, lets joiners separate words,
  // and lowercases each character on its own.
  int version = 2;

  void declare(Options& options);
};

// Besides what the settings ask for, it composes accents, and leaves single spaces between words in place of all white
// space and control characters. A no-break space that alone separates two words stays.
std::string clean(std::string_view text, const CleaningSettings& settings = {});

}  // namespace convoy
