#include "ops/linear.h"

#include "kernels/bias_gradient.h"
#include "ops/backprop.h"
#include "ops/forms.h"
#include "ops/launch.h"

namespace convoy::ops {
namespace {

struct Factor {
  const Tensor& matrix;
  bool transposed;
};

// Sets `output`, or adds to `total`.
void multiply(Factor a, Factor b, const Tensor& output, const Tensor& total, const Tensor& bias = {},
              bool relu = false) {
  const Tensor workspace = gpu_scratch(a.matrix, kernels::kGemmWorkspaceBytes / sizeof(float));
  launch(a.matrix, [&]<class T>() {
    return kernels::Gemm<T>{.a = raw(a.matrix),
                            .b = raw(b.matrix),
                            .a_transposed = a.transposed,
                            .b_transposed = b.transposed,
                            .m = extent(a.matrix, a.transposed ? 1 : 0),
                            .n = extent(b.matrix, b.transposed ? 0 : 1),
                            .k = extent(a.matrix, a.transposed ? 0 : 1),
                            .output = raw(output),
                            .total = raw(total),
                            .bias = raw(bias),
                            .relu = relu,
                            .workspace = raw(workspace)};
  });
}

}  // namespace

Tensor product(const Tensor& x, const Parameter& weight, const Parameter* bias, Activation activation) {
  Tensor output = x.new_empty({x.size(0), weight.working.size(0)});
  multiply({x, false}, {weight.working, true}, output, {}, bias != nullptr ? bias->working : Tensor(),
           activation == Activation::kRelu);
  return output;
}

Tensor input_gradient(const Tensor& d_output, const Parameter& weight) {
  Tensor d_x = d_output.new_empty({d_output.size(0), weight.working.size(1)});
  multiply({d_output, false}, {weight.working, false}, d_x, {});
  return d_x;
}

void add_weight_gradient(const Tensor& d_output, const Tensor& x, Parameter& weight) {
  if (weight.frozen) return;
  accumulate_gradient(weight, [d_output, x, &weight] { multiply({d_output, true}, {x, false}, {}, weight.gradient); });
}

void add_bias_gradient(const Tensor& d_output, Parameter& bias, const Tensor& relu_output) {
  const auto sum_columns = [d_output, &bias, relu_output] {
    // About a thousand blocks of 256 columns fill a GPU, and more parts would only be more to add up.
    const int rows = extent(d_output, 0), width = extent(d_output, 1);
    const int parts = std::min({256, divide_up(1024, divide_up(width, 256)), divide_up(rows, 16)});
    const Tensor partials = gpu_scratch(d_output, {1, parts, width});
    launch(d_output, [&]<class T>() {
      return kernels::BiasGradient<T>{.d_output = raw(d_output),
                                      .relu_output = raw(relu_output),
                                      .d_bias = raw(bias.gradient),
                                      .partials = raw(partials),
                                      .rows = rows,
                                      .width = width,
                                      .parts = parts};
    });
    accumulate_partial_sums(partials, {&bias});
  };
  // With ReLU the kernel also masks d_output, which the rest of the backward pass reads.
  relu_output.defined() ? sum_columns() : accumulate_gradient(bias, sum_columns);
}

Tensor linear(const Tensor& x, Parameter& weight, Parameter* bias, Activation activation) {
  const bool relu = activation == Activation::kRelu;
  TORCH_INTERNAL_ASSERT(bias != nullptr || !relu);
  if (!uses_kernel(Op::kLinear, x, unless_aligned(weight.working.size(0) | weight.working.size(1)))) {
    const Tensor output = bias != nullptr ? tracked(*bias).addmm(x, tracked(weight).t()) : x.mm(tracked(weight).t());
    return relu ? output.relu() : output;
  }

  const Tensor output = product(x, weight, bias, activation), relu_output = relu ? output : Tensor();
  return differentiable({x}, {&weight, bias}, {output}, [x, relu_output, &weight, bias](const Tensors& d) {
    if (bias != nullptr) add_bias_gradient(d[0], *bias, relu_output);
    add_weight_gradient(d[0], x, weight);
    return Tensors{input_gradient(d[0], weight)};
  })[0];
}

}  // namespace convoy::ops
