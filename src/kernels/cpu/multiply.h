// Matrix products on CPUs, through oneDNN: LibTorch's MKL leaves half of a recent AMD core unused.
#pragma once

#include <cstdint>
#include <memory>

namespace convoy::kernels {

template <class T>
struct View {
  T* data;
  int64_t stride;
  bool transposed = false;  // stored the other way round

  // The part that starts at this row and column.
  View from(int64_t row, int64_t column) const {
    return {data + (transposed ? column * stride + row : row * stride + column), stride, transposed};
  }
  View flipped() const { return {data, stride, !transposed}; }
};
using Operand = View<const float>;

// c[m, n] = scale * a b + keep * c. Inside a parallel region it uses one thread.
void multiply(Operand a, Operand b, float* c, int64_t c_stride, int m, int n, int k, float scale = 1, float keep = 0);

// The same without `keep`, if no side is longer than kSmallSide.
constexpr int kSmallSide = 128;
void multiply_small(Operand a, Operand b, float* c, int64_t c_stride, int m, int n, int k, float scale);

// c[m, n] = a b, as in a step of decoding one sentence, where reading the weights is most of the work.
bool has_few_rows(Operand a, Operand b, int m, int n, int k);
void multiply_few_rows(Operand a, Operand b, View<float> c, int m, int n, int k);

// c[m, n] = a b, or c += a b, skipping the zeros of `a`. A ReLU zeroes half of its outputs and their gradients at the
// start of training, and most of them later.
void multiply_sparse(Operand a, Operand b, View<float> c, int m, int n, int k, bool adds);

// Whether a sample has enough zeros for multiply_sparse to be the faster, if each value has this many uses.
bool is_sparse(Operand matrix, int rows, int columns, int uses);

// c[m, n] = a b, or c += a b, with a quarter fewer multiplications; `c` is not transposed. A result's rounding error
// goes with the largest values in its row of `a` and its column of `b`.
void multiply_winograd(Operand a, Operand b, View<float> c, int m, int n, int k, bool adds);

// Whether it is faster than oneDNN for these sizes, on this CPU with its threads.
bool suits_winograd(int m, int n, int k);

// oneDNN reads the operands of a narrow product where they lie, and walks down their columns. If the stride is a
// multiple of 1 KB, a column falls on a few sets of the cache, and the product takes up to twice as long.
inline bool is_narrow(int m, int n) { return 1.0 / m + 1.0 / n >= 0.0038; }
inline bool crowds_the_cache(int64_t stride) { return stride % 256 == 0; }

// A copy of a [rows, columns] matrix, not transposed, at a stride that does not crowd the cache.
class Staggered {
 public:
  Staggered(Operand matrix, int rows, int columns);

  Operand operand() const { return {values_.get(), stride_}; }

 private:
  int64_t stride_;
  std::unique_ptr<float[]> values_;
};

}  // namespace convoy::kernels
