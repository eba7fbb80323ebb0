#pragma once

#include <string>
#include <string_view>

namespace convoy {

// The stem of an English word by Porter's algorithm (1980). Words not made of a to z alone are left as they are.
std::string porter_stem(std::string_view word);

// `text` with each word stemmed.
std::string stemmed(std::string_view text);

}  // namespace convoy
