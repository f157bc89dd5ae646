#include "tests/support/lowering_fixture.h"

namespace tenon::core::test {
namespace {

class ProductLoweringTest : public LoweringTest {
 protected:
  ProductLoweringTest() : LoweringTest({"ProductLowering"}) {}
};

TEST_F(ProductLoweringTest, LowersProductsWithAMatrix) {
  ExpectRewrite(R"(
    g (float[B, N, 3] x, float[3, 5] w) => (float[B, N, 5] y) {
      y = MatMul (x, w)
    })",
                R"(
    g (float[B, N, 3] x, float[3, 5] w) => (float[B, N, 5] y) {
      y = tenon.Linear (x, w)
    })");
  ExpectRewrite(R"(
    g (float[N, 3] x, float[5, 3] w, float[5] b) => (float[N, 5] y) {
      y = Gemm <transB = 1> (x, w, b)
    })",
                R"(
    g (float[N, 3] x, float[5, 3] w, float[5] b) => (float[N, 5] y) {
      y = tenon.Linear <transB = 1> (x, w, b)
    })");
}

TEST_F(ProductLoweringTest, PutsAConvolutionBetweenChangesOfLayout) {
  ExpectRewrite(R"(
    g (float[N, 4, H, W] x, float[6, 2, 3, 3] w, float[6] b) => (float[N, 6, ?, ?] y) {
      y = Conv <group = 2, pads = [1, 0, 1, 2]> (x, w, b)
    })",
                R"(
    g (float[N, 4, H, W] x, float[6, 2, 3, 3] w, float[6] b) => (float[N, 6, ?, ?] y) {
      last = tenon.ChannelsLast (x)
      c = tenon.Conv <group = 2, pads = [1, 0, 1, 2]> (last, w, b)
      y = tenon.ChannelsFirst (c)
    })");
}

TEST_F(ProductLoweringTest, KeepsWhatNoFusedProductExpresses) {
  ExpectUnchanged(R"(
    g (float[B, N, 3] x, float[B, 3, 5] w) => (float[B, N, 5] y) {
      y = MatMul (x, w)
    })");
  ExpectUnchanged(R"(
    g (double[N, 3] x, double[3, 5] w) => (double[N, 5] y) {
      y = MatMul (x, w)
    })");
  ExpectUnchanged(R"(
    g (float[5, 3] x, float[3, 5] w, float[5, 1] b) => (float[5, 5] y) {
      y = Gemm (x, w, b)
    })");
  ExpectUnchanged(R"(
    g (float[N, 3] x, float[3, 5] w, float[5] b) => (float[N, 5] y, float[N, 5] z) {
      y = Gemm <beta = 0.5> (x, w, b)
      z = Gemm <alpha = 2.0> (x, w)
    })");
}

TEST_F(ProductLoweringTest, KeepsAConvolutionWhoseSizeIsNotKnown) {
  ExpectUnchanged(R"(
    g (float[1, 2, 7] x, float[3, 2, K] w) => (float[1, 3, ?] y) {
      y = Conv (x, w)
    })");
}

}  // namespace
}  // namespace tenon::core::test
