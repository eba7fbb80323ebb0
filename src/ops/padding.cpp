#include "ops/padding.h"

#include "kernels/padding.h"
#include "ops/backprop.h"
#include "ops/launch.h"

namespace convoy::ops {
namespace {

// Either direction is the other's backward pass.
Tensor convert_padding(const Tensor& x, const Rows& rows, bool pads) {
  const at::IntArrayRef row_sizes = x.sizes().slice(pads ? 1 : 2);
  std::vector<int64_t> sizes =
      pads ? std::vector<int64_t>{rows.slots(), rows.longest} : std::vector<int64_t>{rows.count()};
  sizes.insert(sizes.end(), row_sizes.begin(), row_sizes.end());
  const Tensor input = x.detach().contiguous();
  Tensor output = input.new_empty(sizes);
  const auto row_bytes = static_cast<int32_t>(c10::multiply_integers(row_sizes) * x.element_size());
  launch_untyped(x, kernels::ConvertPadding{.input = raw(input),
                                            .output = raw(output),
                                            .packing = get_packing(rows),
                                            .longest = rows.longest,
                                            .row_bytes = row_bytes,
                                            .pads = pads});
  if (!x.requires_grad()) return output;
  return differentiable({x}, {}, {output},
                        [rows, pads](const Tensors& d) { return Tensors{convert_padding(d[0], rows, !pads)}; })[0];
}

}  // namespace

kernels::Packing get_packing(const Rows& rows) {
  return {raw(rows.offsets), raw(rows.sentences), rows.count(), rows.slots()};
}

Tensor real_places(const Rows& rows) {
  return at::arange(rows.longest, rows.offsets.options()) < rows.offsets.diff().unsqueeze(1);
}

Tensor pad(const Tensor& x, const Rows& rows) {
  return rows.full ? x.unflatten(0, {rows.slots(), rows.longest}) : convert_padding(x, rows, /*pads=*/true);
}

Tensor unpad(const Tensor& padded, const Rows& rows) {
  return rows.full ? padded.flatten(0, 1).contiguous() : convert_padding(padded, rows, /*pads=*/false);
}

Tensor spread(const Tensor& per_sentence, const Rows& rows) {
  return unpad(per_sentence.unsqueeze(1).expand({-1, rows.longest, -1}), rows);
}

}  // namespace convoy::ops
