#include "ops/add_norm.h"

#include <ATen/ops/constant_pad_nd.h>
#include <ATen/ops/layer_norm.h>

#include "kernels/add_norm.h"
#include "ops/backprop.h"
#include "ops/forms.h"
#include "ops/launch.h"

namespace convoy::ops {
namespace {

bool has_kernel(const Tensor& x) {
  return uses_kernel(Op::kAddNorm, x,
                     x.size(1) > kernels::kMaxNormWidth ? "a width up to 4,096" : unless_aligned(x.size(1)));
}

Tensor plain_norm(const Tensor& x, Norm norm) {
  const auto real = [&](const Tensor& padded) { return padded.narrow(-1, 0, norm.width()); };
  const Tensor gain = tracked(*norm.gain, norm.gain->master), shift = tracked(*norm.shift, norm.shift->master);
  const Tensor normed =
      at::layer_norm(widened(real(x)), {norm.width()}, real(gain), real(shift), kernels::kNormEpsilon);
  return at::constant_pad_nd(normed.to(x.scalar_type()), {0, x.size(1) - norm.width()});
}

// Returns normed, and then the sum if there is a branch. Without one, `bias` is null.
Tensors fused(const Tensor& residual, const Tensor& branch, Parameter* bias, const DropoutSite& site, Norm norm) {
  const int rows = extent(residual, 0), width = extent(residual, 1);
  const Tensor sum = bias != nullptr ? branch : residual, normed = residual.new_empty({rows, width});
  const Tensor statistics = residual.new_empty({rows, 2}, at::kFloat);
  launch(residual, [&]<class T>() {
    return kernels::AddNormForward<T>{.residual = raw(residual),
                                      .branch = raw(branch),
                                      .bias = bias != nullptr ? raw(bias->master) : Raw{},
                                      .gain = raw(norm.gain->master),
                                      .shift = raw(norm.shift->master),
                                      .sum = raw(sum),
                                      .normed = raw(normed),
                                      .statistics = raw(statistics),
                                      .dropout = site.for_kernel(),
                                      .rows = rows,
                                      .width = width,
                                      .real_width = norm.width()};
  });

  const auto backward = [=](const Tensors& d) {
    const Tensor d_normed = d[0].defined() ? d[0] : sum.new_zeros(sum.sizes());
    const Tensor d_residual = sum.new_empty(sum.sizes()),
                 d_branch = bias != nullptr ? sum.new_empty(sum.sizes()) : Tensor();
    const int parts = std::min(256, divide_up(rows, 8));  // a block for each: two fit on a multiprocessor
    const Tensor partials = gpu_scratch(sum, {3, parts, width});
    launch(sum, [&]<class T>() {
      return kernels::AddNormBackward<T>{.d_normed = raw(d_normed),
                                         .d_sum = bias != nullptr ? raw(d[1]) : Raw{},
                                         .sum = raw(sum),
                                         .statistics = raw(statistics),
                                         .gain = raw(norm.gain->master),
                                         .d_residual = raw(d_residual),
                                         .d_branch = raw(d_branch),
                                         .d_gain = raw(norm.gain->gradient),
                                         .d_shift = raw(norm.shift->gradient),
                                         .d_bias = bias != nullptr ? raw(bias->gradient) : Raw{},
                                         .partials = raw(partials),
                                         .dropout = site.for_kernel(),
                                         .rows = rows,
                                         .width = width,
                                         .real_width = norm.width(),
                                         .parts = parts};
    });
    accumulate_partial_sums(partials, {norm.gain, norm.shift, bias});
    return Tensors{d_residual, d_branch};
  };
  return differentiable({residual, branch}, {norm.gain, norm.shift, bias},
                        bias != nullptr ? Tensors{normed, sum} : Tensors{normed}, backward);
}

}  // namespace

Tensor layer_norm(const Tensor& x, Norm norm) {
  return has_kernel(x) ? fused(x, {}, nullptr, {}, norm)[0] : plain_norm(x, norm);
}

SumAndNormed add_norm(const Tensor& residual, const Tensor& branch, Parameter& bias, const DropoutSite& site,
                      Norm norm) {
  if (has_kernel(residual)) {
    const Tensors results = fused(residual, branch, &bias, site, norm);
    return {results[1], results[0]};
  }
  const Tensor sum = residual + site.applied_to(branch + tracked(bias));
  return {sum, plain_norm(sum, norm)};
}

}  // namespace convoy::ops
