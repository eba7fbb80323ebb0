#pragma once

#include "models/model.h"

namespace convoy {

// What a search must know of each target token, the OOV words that a model may copy included. Both are uint8.
struct TokenTables {
  Tensor kinds;  // kernels::TokenKind
  Tensor bytes;  // the byte that a byte-fallback token stands for, or 0
};

TokenTables build_token_tables(const Model& model);

}  // namespace convoy
