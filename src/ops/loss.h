#pragma once

#include "ops/batch.h"
#include "ops/parameters.h"

namespace convoy::ops {

struct Loss {
  // A scalar whose gradient is that of the smoothed loss per token of the whole update. It must be added into what
  // backward() is called on as it is: the kernel has worked that gradient out already, and does not compute the value.
  Tensor objective;
  // fp32 [2, rows]: each target's negative log-probability, and 1 where it is the likeliest token. Spare rows have
  // zeros.
  Tensor by_row;
};

// The output layer, hidden weight^T + bias, and the cross-entropy of the batch's labels. `bias` may be null.
Loss softmax_loss(const Tensor& hidden, Parameter& weight, Parameter* bias, const Batch& batch, float smoothing);

// A Loss from each row's log-probability of its label, the mean of its log-probabilities, and its likeliest token.
Loss loss_from(const Tensor& of_label, const Tensor& mean, const Tensor& likeliest, const Batch& batch,
               float smoothing);

}  // namespace convoy::ops
