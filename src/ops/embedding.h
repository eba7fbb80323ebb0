#pragma once

#include "ops/dropout.h"
#include "ops/parameters.h"

namespace convoy::ops {

// dropout(table[token] * scale + position_table[position]) for each row, and zeros for spare rows. `position_table` is
// fp32 and fixed, or undefined.
Tensor embed(const Rows& rows, Parameter& table, const DropoutSite& site, float scale = 1,
             const Tensor& position_table = {});

}  // namespace convoy::ops
