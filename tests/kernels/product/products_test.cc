#include "absl/strings/substitute.h"
#include "kernels/loops/strided.h"
#include "tests/support/each_instruction_set.h"

namespace tenon::core::test {
namespace {

using ProductsTest = EachInstructionSet;
TENON_FOR_EACH_INSTRUCTION_SET(ProductsTest);

TEST_P(ProductsTest, GivesKnownValues) {
  EXPECT_EQ(RunNode("y = MatMul (a, b)", {"double[2, 2] {1, 2, 3, 4}", "double[2] {10, 1}"}),
            "double[2] {12, 34}");
  EXPECT_EQ(RunNode("y = Gemm <transA = 1, alpha = 2.0, beta = 0.5> (a, b, c)",
                    {"double[2, 1] {1, 2}", "double[2, 2] {1, 2, 3, 4}", "double[2] {2, 4}"}),
            "double[1, 2] {15, 22}");
}

TEST_P(ProductsTest, MatMulAndGemmHandleEveryEdgeOfATile) {
  for (int trial = 0; trial < 12; ++trial) {
    const int64_t m = Between(0, 20);
    const int64_t k = trial == 0 ? 0 : Between(1, trial % 3 == 0 ? 900 : 20);
    const int64_t n = Between(1, trial % 2 == 0 ? 300 : 40);
    ExpectSameAsDoubles("y = MatMul (a, b)", {Floats({2, m, k}), Floats({k, n})});
    ExpectSameAsDoubles("y = MatMul (a, b)", {Floats({2, 1, m, k}), Floats({3, k, n})});
    ExpectSameAsDoubles("y = Gemm <transA = 1, transB = 1, beta = 0.5> (a, b, c)",
                        {Floats({k, m}), Floats({n, k}), Floats({n})});
  }
}

TEST_P(ProductsTest, ConvolutionsAgreeWithDoubles) {
  EXPECT_EQ(RunNode("y = ConvTranspose <strides = [2]> (x, w)",
                    {"double[1, 1, 2] {1, 10}", "double[1, 1, 3] {1, 2, 3}"}),
            "double[1, 1, 5] {1, 2, 13, 20, 30}");
  ExpectSameAsDoubles(
      "y = ConvTranspose <group = 2, strides = [2, 3], pads = [1, 0, 0, 1]> (x, w, b)",
      {Floats({2, 4, 20, 23}), Floats({4, 70, 3, 3}), Floats({140})});
  ExpectSameAsDoubles("y = Conv <group = 2, dilations = [2]> (x, w)",
                      {Floats({2, 4, 9}), Floats({6, 2, 3})});
  ExpectSameAsDoubles("y = Conv <group = 3, strides = [2]> (x, w)",
                      {Floats({2, 3, 9}), Floats({3, 1, 3})});
}

TEST_P(ProductsTest, ConvolutionsWithMoreFiltersThanWindowsAgreeWithDoubles) {
  ExpectSameAsDoubles(
      "y = Conv <pads = [1, 2, 0, 1], strides = [1, 2], dilations = [2, 1]> (x, w, b)",
      {Floats({2, 19, 5, 4}), Floats({45, 19, 3, 2}), Floats({45})});
  ExpectSameAsDoubles("y = Conv (x, w)", {Floats({1, 7, 1}), Floats({2, 7, 1})});
}

TEST_P(ProductsTest, ConvolutionsAgreeAcrossBandsAndBlocks) {
  const std::string padded =
      "y = Conv <pads = [1, 1, 1, 1], group = $0, strides = [$1, $1]> (x, w, b)";
  ExpectSameAsDoubles(absl::Substitute(padded, 37, 2),
                      {Floats({2, 37, 60, 50}), Floats({37, 1, 3, 3}), Floats({37})});
  ExpectSameAsDoubles(absl::Substitute(padded, 70, 1),
                      {Floats({1, 70, 1, 1}), Floats({70, 1, 3, 3}), Floats({70})});
  ExpectSameAsDoubles(absl::Substitute(padded, 1, 1),
                      {Floats({9, 20, 20, 19}), Floats({3, 20, 3, 3}), Floats({3})});
  ExpectSameAsDoubles(absl::Substitute(padded, 1, 1),
                      {Floats({2, 90, 4, 5}), Floats({100, 90, 3, 3}), Floats({100})});
  ExpectSameAsDoubles("y = Conv <pads = [5, 0, 1, 0, 2, 7], dilations = [2, 1, 3]> (x, w)",
                      {Floats({2, 3, 4, 5, 2}), Floats({5, 3, 2, 3, 2})});
  ExpectSameAsDoubles("y = Conv <pads = [1, 1]> (x, w, b)",
                      {Floats({1, 0, 4}), Floats({2, 0, 3}), Floats({2})});
}

TEST_P(ProductsTest, DepthwiseConvolutionsAgreeWithDoubles) {
  for (const int64_t taps : {2, 3, 5, 7}) {
    for (const int stride : {1, 2, 3}) {
      const int64_t channels = Between(2, 35);
      ExpectSameAsDoubles(
          absl::Substitute(
              "y = Conv <group = $0, strides = [1, $1], pads = [1, $2, 0, 3]> (x, w, b)", channels,
              stride, Between(0, 3)),
          {Floats({1, channels, 2, Between(4, 22)}), Floats({channels, 1, 2, taps}),
           Floats({channels})});
    }
  }
  ExpectSameAsDoubles(
      "y = Conv <group = 3, dilations = [1, 2, 2], pads = [1, 1, 1, 0, 2, 1]> (x, w)",
      {Floats({2, 3, 3, 4, 5}), Floats({3, 1, 2, 2, 3})});
}

TEST_P(ProductsTest, FewFiltersOverLongWindowsAgreeWithDoubles) {
  for (const int64_t filters : {1, 3, 7}) {
    ExpectSameAsDoubles("y = Conv <pads = [1, 9, 1, 9]> (x, w, b)",
                        {Floats({1, 7, 3, 21}), Floats({filters, 7, 2, 19}), Floats({filters})});
  }
}

TEST_P(ProductsTest, FewRowsReadTheRightOperandWhereItLies) {
  for (const int64_t rows : {1, 2, 5, 8}) {
    ExpectSameAsDoubles("y = MatMul (a, b)", {Floats({rows, 9}), Floats({9, 16 * Between(1, 9)})});
    ExpectSameAsDoubles("y = Gemm <transB = 1> (a, b)",
                        {Floats({rows, 37}), Floats({Between(1, 140), 37})});
  }
}

TEST_P(ProductsTest, LongSumsKeepTheirPrecision) {
  // From 2^24 on, a running sum would drop every one of the ones.
  constexpr int64_t kDepth = 3 * int64_t{4096};
  std::vector<float> a(kDepth, 0);
  a[0] = 0x1p24F;
  std::fill(a.begin() + 4096, a.end(), 1);
  const Tensor y = Must(RunNodeOn(
      "y = Gemm (a, w, b)", {Tensor::Of<float>({1, kDepth}, a),
                             Tensor::Of<float>({kDepth, 2}, std::vector<float>(2 * kDepth, 1)),
                             ParseTensor("float[2] {2, 4}")}))[0];
  EXPECT_THAT(y.values<float>(), testing::ElementsAre(0x1p24F + 8192 + 2, 0x1p24F + 8192 + 4));
}

TEST_P(ProductsTest, CausalAttentionAgreesAcrossBlocksOfQueries) {
  ExpectSameAsDoubles("y = Attention <is_causal = 1> (q, k, v)",
                      {Floats({1, 2, 80, 5}), Floats({1, 1, 80, 5}), Floats({1, 1, 80, 3})}, 23);
}

TEST_P(ProductsTest, FusedConvAddsBeforeItActivates) {
  EXPECT_EQ(
      RunNode("y = com.microsoft.FusedConv <activation = \"Clip\", activation_params = [0.0, 6.0]> "
              "(x, w, \"\", z)",
              {"float[1, 1, 3] {-1, 1, 3}", "float[1, 1, 1] {2}", "float[1, 1, 3] {1, 1, 1}"}),
      "float[1, 1, 3] {0, 3, 6}");
}

struct Geometry {
  int64_t groups, stride, dilation, pad;
};

Tensor ConvolvePlainly(const Tensor& x, const Tensor& w, const Tensor& bias, const Geometry& g,
                       const Shape& shape) {
  std::vector<float> y;
  Ints at(4);
  do {
    double sum = bias.data<float>()[at[1]];
    const int64_t first_channel = at[1] / (w.dim(0) / g.groups) * w.dim(1);
    const float* weight = w.data<float>() + at[1] * w.size() / w.dim(0);
    for (int64_t c = 0; c < w.dim(1); ++c) {
      for (int64_t tap = 0; tap < w.dim(2) * w.dim(3); ++tap, ++weight) {
        const int64_t row = at[2] * g.stride + tap / w.dim(3) * g.dilation - g.pad;
        const int64_t column = at[3] * g.stride + tap % w.dim(3) * g.dilation - g.pad;
        if (row < 0 || row >= x.dim(2) || column < 0 || column >= x.dim(3)) continue;
        sum +=
            *weight *
            x.data<float>()[((at[0] * x.dim(1) + first_channel + c) * x.dim(2) + row) * x.dim(3) +
                            column];
      }
    }
    y.push_back(static_cast<float>(sum));
  } while (NextIndex(at, shape));
  return Tensor::Of<float>(shape, y);
}

TEST_P(ProductsTest, ConvAgreesWithItsDefinition) {
  for (int trial = 0; trial < 16; ++trial) {
    const Geometry g{Between(1, 2), Between(1, 2), Between(1, 2), Between(0, 2)};
    const int64_t channels = trial == 1 ? 50 : Between(1, 4);
    const int64_t kernel = trial % 4 == 0 ? 1 : 3;
    const Tensor x = Floats(
        {Between(1, 2), channels * g.groups, Between(5, 9), Between(5, trial == 1 ? 6 : 30)});
    const Tensor w = Floats({Between(1, 8) * g.groups, channels, kernel, kernel});
    const Tensor bias = Floats({w.dim(0)});
    const std::string node = absl::Substitute(
        "y = Conv <group = $0, strides = [$1, $1], dilations = [$2, $2], pads = [$3, $3, $3, $3]> "
        "(x, w, b)",
        g.groups, g.stride, g.dilation, g.pad);
    const Tensor y = Must(RunNodeOn(node, {x, w, bias}, kDefaultOpset, 1 + trial % 3))[0];
    EXPECT_TRUE(IsClose(y, ConvolvePlainly(x, w, bias, g, y.shape()))) << node;
  }
}

}  // namespace
}  // namespace tenon::core::test
