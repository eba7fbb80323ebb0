#include "ops/embedding.h"

#include <ATen/ops/embedding.h>

#include "base/arithmetic.h"
#include "kernels/embedding.h"
#include "ops/backprop.h"
#include "ops/forms.h"
#include "ops/launch.h"

namespace convoy::ops {
namespace {

void add_table_gradient(const Tensor& d_output, const Rows& rows, Parameter& table, const DropoutSite& site,
                        float scale) {
  const int width = extent(d_output, 1);
  const Tensor carries = gpu_scratch(d_output, {divide_up(rows.count(), kernels::kEmbeddingChunk), width});
  launch(d_output, [&]<class T>() {
    return kernels::EmbeddingBackward<T>{.d_output = raw(d_output),
                                         .tokens = raw(rows.tokens),
                                         .order = raw(rows.order),
                                         .d_table = raw(table.gradient),
                                         .carries = raw(carries),
                                         .dropout = site.for_kernel(),
                                         .rows = rows.count(),
                                         .width = width,
                                         .scale = scale};
  });
}

}  // namespace

Tensor embed(const Rows& rows, Parameter& table, const DropoutSite& site, float scale, const Tensor& position_table) {
  const int width = extent(table.working, 1);
  if (!uses_kernel(Op::kEmbedding, table.working, unless_aligned(width))) {
    Tensor x = at::embedding(tracked(table, table.master), rows.tokens.clamp_min(0)) * scale;
    if (position_table.defined()) x = x + position_table.index_select(0, rows.positions);
    return (site.applied_to(x) * (rows.tokens >= 0).unsqueeze(1)).to(table.working.scalar_type());
  }

  Tensor output = table.working.new_empty({rows.count(), width});
  launch(output, [&]<class T>() {
    return kernels::EmbeddingForward<T>{.table = raw(table.working),
                                        .position_table = raw(position_table),
                                        .tokens = raw(rows.tokens),
                                        .positions = raw(rows.positions),
                                        .output = raw(output),
                                        .dropout = site.for_kernel(),
                                        .rows = rows.count(),
                                        .width = width,
                                        .scale = scale};
  });
  if (table.frozen) return output;

  return differentiable({}, {&table}, {output}, [rows, &table, site, scale](const Tensors& d) {
    accumulate_gradient(table, [d, rows, &table, site, scale] { add_table_gradient(d[0], rows, table, site, scale); });
    return Tensors{};
  })[0];
}

}  // namespace convoy::ops
