// The report's pictures other than plots, as HTML.
#pragma once

#include "checkpoints/checkpoint.h"

namespace convoy {

// The encoder's and the decoder's layers as two stacks, with their parameter counts.
std::string model_diagram(const StoredFolder& checkpoint);

// `map` is what search/likelihood.h's attention_map gives.
std::string attention_picture(const Json& map);

}  // namespace convoy
