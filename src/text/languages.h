#pragma once

#include <string>

namespace convoy {

// ICU's code for the language that `text` names, or an empty string. `text` is in lower case.

// For a code or a locale, such as "hau", "pt-br" or "eng_latn".
std::string find_language_by_code(const std::string& text);
// For a name in English, in that language itself, or in `display_language` if that is given.
std::string find_language_by_name(const std::string& text, const std::string& display_language = "");

}  // namespace convoy
