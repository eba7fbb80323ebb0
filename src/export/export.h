#pragma once

#include "checkpoints/checkpoint.h"

namespace convoy {

// Each returns the files of the exported model, the tokenizer's among them.
FileContents as_safetensors(const StoredFolder& checkpoint);
// Refuses a model that the format cannot hold.
FileContents as_ctranslate2(const StoredFolder& checkpoint);

}  // namespace convoy
