// Between packed rows and one padded row of sentences each, for ops that are written in plain LibTorch. Shapes depend
// only on capacities, so these can be captured.
#pragma once

#include "kernels/attention.h"
#include "ops/batch.h"

namespace convoy::ops {

kernels::Packing get_packing(const Rows& rows);

// [slots, longest]: where a sentence has a row.
Tensor real_places(const Rows& rows);

// From [rows, ...] to [slots, longest, ...], with zeros for padding.
Tensor pad(const Tensor& x, const Rows& rows);

// From [slots, longest, width] to [rows, width], with zeros for spare rows.
Tensor unpad(const Tensor& padded, const Rows& rows);

// From [slots, width] to [rows, width]: each row gets its sentence's.
Tensor spread(const Tensor& per_sentence, const Rows& rows);

// Far enough below any real score to vanish in a softmax, yet finite, so that an empty sentence gives no NaN.
constexpr double kMaskedScore = -1e9;

}  // namespace convoy::ops
