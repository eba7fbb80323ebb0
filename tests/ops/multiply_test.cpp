#include "kernels/cpu/multiply.h"

#include <ATen/Context.h>
#include <ATen/TensorOperators.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/rand.h>
#include <ATen/ops/randn.h>
#include <gtest/gtest.h>

#include "base/random.h"

namespace convoy::kernels {
namespace {

// A random matrix in the corner of a larger one, stored either way round.
class Matrix {
 public:
  Matrix(int rows, int columns, bool transposed)
      : transposed_(transposed),
        storage_(at::randn({(transposed ? columns : rows) + 2, (transposed ? rows : columns) + 3})) {}

  at::Tensor values() const {
    const at::Tensor corner = storage_.slice(0, 0, -2).slice(1, 0, -3);
    return transposed_ ? corner.t() : corner;
  }
  double sum_of_margins() const { return (storage_.slice(0, -2).sum() + storage_.slice(1, -3).sum()).item<double>(); }
  template <class T>
  operator View<T>() const {
    return {storage_.data_ptr<float>(), storage_.stride(0), transposed_};
  }

 private:
  bool transposed_;
  at::Tensor storage_;
};

class Product : public testing::TestWithParam<int> {
 protected:
  Product() { at::manual_seed(GetParam()); }

  int up_to(int most) { return 1 + static_cast<int>(random_.below(most)); }
  static bool bit(int which) { return (GetParam() >> which & 1) != 0; }

  static void expect_result(const Matrix& c, const at::Tensor& expected, const std::function<void()>& work) {
    const double margins = c.sum_of_margins();
    work();
    EXPECT_TRUE(c.values().allclose(expected, 1e-4, 1e-4)) << expected.sizes();
    EXPECT_EQ(c.sum_of_margins(), margins);
  }

 private:
  Random random_{static_cast<uint64_t>(GetParam())};
};

TEST_P(Product, OfSmallMatricesIsLibTorchs) {
  for (const int most : {3, 20, 40, kSmallSide}) {
    const int m = up_to(most), n = up_to(most), k = up_to(most);
    const Matrix a(m, k, bit(0)), b(k, n, bit(1)), c(m, n, false);
    const View<float> to = c;
    expect_result(c, a.values().mm(b.values()) * 0.5, [&] { multiply_small(a, b, to.data, to.stride, m, n, k, 0.5F); });
  }
}

TEST_P(Product, OfFewRowsIsLibTorchs) {
  const int m = 2 + GetParam() % 11, n = 2 * up_to(100), k = 256 + 8 * up_to(50);
  const Matrix a(m, k, false), b(k, n, true), c(m, n, false);
  ASSERT_TRUE(has_few_rows(a, b, m, n, k));
  expect_result(c, a.values().mm(b.values()), [&] { multiply_few_rows(a, b, c, m, n, k); });
}

TEST_P(Product, ThatSkipsZerosIsLibTorchs) {
  for (const int most : {3, 70, 300, 2000}) {
    const int m = up_to(most), n = up_to(std::min(most, 300)), k = up_to(std::min(most, 300));
    const Matrix a(m, k, bit(0)), b(k, n, bit(1)), c(m, n, bit(2));
    const bool adds = bit(3);
    a.values().mul_(at::rand({m, k}) < at::rand({m, 1}) * 1.4 - 0.2);  // some rows are empty, and some full
    const at::Tensor product = a.values().mm(b.values());
    expect_result(c, adds ? c.values() + product : product, [&] { multiply_sparse(a, b, c, m, n, k, adds); });
  }
}

TEST_P(Product, AfterWinogradIsLibTorchs) {
  for (const int most : {3, 70, 600, 2500}) {
    const int m = up_to(std::min(most, 300)), n = up_to(most), k = up_to(std::min(most, 600));
    const Matrix a(m, k, bit(0)), b(k, n, bit(1)), c(m, n, false);
    const bool adds = bit(2);
    a.values().mul_(0.1);
    const at::Tensor product = a.values().mm(b.values());
    expect_result(c, adds ? c.values() + product : product, [&] { multiply_winograd(a, b, c, m, n, k, adds); });
  }
}

// Adam takes as long a step for a rare word's tiny gradient as for any other, and padding must stay zero.
TEST_P(Product, AfterWinogradIsAsExactForTinyRowsAndColumnsAsForLargeOnes) {
  const int m = 50, n = 70, k = 200 + up_to(2000);
  const Matrix a(m, k, bit(0)), b(k, n, bit(1)), c(m, n, false);
  if (bit(2)) a.values().copy_((a.values() * 4).softmax(1));
  if (bit(3)) b.values().relu_();
  a.values().mul_((at::randn({m, 1}) * 8).exp())[7].zero_();
  b.values().mul_((at::randn({1, n}) * 8).exp()).select(1, 9).zero_();
  multiply_winograd(a, b, c, m, n, k, false);

  const at::Tensor x = a.values().to(at::kDouble), y = b.values().to(at::kDouble);
  const at::Tensor bound = 1e-6 * x.norm(2, {1}, true) * y.norm(2, {0}, true);
  EXPECT_TRUE(((c.values() - x.mm(y)).abs() <= bound).all().item<bool>());
}

TEST_P(Product, AfterWinogradIsNotFiniteWhereAnOperandIsNot) {
  const Matrix a(20, 300, bit(0)), b(300, 40, bit(1)), c(20, 40, false);
  a.values()[up_to(19)][up_to(299)] = bit(2) ? NAN : INFINITY;
  b.values()[up_to(299)][up_to(39)] = bit(3) ? NAN : -INFINITY;
  multiply_winograd(a, b, c, 20, 40, 300, false);
  EXPECT_TRUE(c.values().isfinite().equal(a.values().mm(b.values()).isfinite()));
}

TEST_P(Product, StaggeredCopyHasTheSameValues) {
  const int rows = up_to(100), columns = bit(1) ? 256 : up_to(300);
  const Matrix matrix(rows, columns, bit(0));
  const Staggered copy(matrix, rows, columns);
  const Operand values = copy.operand();
  EXPECT_FALSE(crowds_the_cache(values.stride));
  EXPECT_TRUE(
      at::from_blob(const_cast<float*>(values.data), {rows, columns}, {values.stride, 1}).equal(matrix.values()));
}

INSTANTIATE_TEST_SUITE_P(EachLayout, Product, testing::Range(0, 16));

TEST(Sparse, IsWhatAReluLeavesAndNotWhatDropoutDoes) {
  at::manual_seed(1);
  const Matrix x(500, 512, false);
  x.values().mul_(at::rand({500, 512}) > 0.1);
  EXPECT_FALSE(is_sparse(x, 500, 512, 512));
  x.values().relu_();
  EXPECT_TRUE(is_sparse(x, 500, 512, 512));
}

}  // namespace
}  // namespace convoy::kernels
