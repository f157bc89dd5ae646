#include "tests/support/lowering_fixture.h"

namespace tenon::core::test {
namespace {

class IntegerProductLoweringTest : public LoweringTest {
 protected:
  IntegerProductLoweringTest() : LoweringTest({"IntegerProductLowering"}) {}
};

TEST_F(IntegerProductLoweringTest, CombinesTheScalesOfQLinearOperators) {
  ExpectRewrite(R"(
    g (uint8[N, 3, 5] x, int8[2, 3, 3] w, int32[2] b) => (uint8[N, 2, 3] y)
    <float xs = {0.5}, uint8 xz = {3}, float[2] ws = {0.25, 2.0}, int8[2] wz = {0, -1}, float ys = {4.0}, uint8 yz = {9}> {
      y = QLinearConv (x, xs, xz, w, ws, wz, ys, yz, b)
    })",
                R"(
    g (uint8[N, 3, 5] x, int8[2, 3, 3] w, int32[2] b) => (uint8[N, 2, 3] y)
    <float xs = {0.5}, uint8 xz = {3}, float[2] ws = {0.25, 2.0}, int8[2] wz = {0, -1}, float ys = {4.0}, uint8 yz = {9}> {
      both = Mul (xs, ws)
      scale = Div (both, ys)
      last = tenon.ChannelsLast (x)
      c = tenon.Conv (last, w, "", "", scale, xz, wz, b, "", yz)
      y = tenon.ChannelsFirst (c)
    })");
}

TEST_F(IntegerProductLoweringTest, TakesTheCastAfterAnIntegerProduct) {
  ExpectRewrite(R"(
    g (uint8[N, 3] x, int8[3, 2] w, uint8 xz) => (float[N, 2] y) {
      sums = MatMulInteger (x, w, xz)
      y = Cast <to = 1> (sums)
    })",
                R"(
    g (uint8[N, 3] x, int8[3, 2] w, uint8 xz) => (float[N, 2] y) {
      y = tenon.Linear (x, w, "", "", "", xz)
    })");
}

TEST_F(IntegerProductLoweringTest, RunsOnTheIntegersThatAreDequantized) {
  ExpectRewrite(R"(
    g (uint8[N, 3] x, int8[2, 3] w, float[2] b) => (float[N, 2] y)
    <float xs = {0.5}, uint8 xz = {3}, float[2] ws = {0.25, 2.0}, int8[2] wz = {0, -1}, float ys = {4.0}, uint8 yz = {9}> {
      xr = DequantizeLinear (x, xs, xz)
      wr = DequantizeLinear <axis = 0> (w, ws, wz)
      y = Gemm <transB = 1> (xr, wr, b)
    })",
                R"(
    g (uint8[N, 3] x, int8[2, 3] w, float[2] b) => (float[N, 2] y)
    <float xs = {0.5}, uint8 xz = {3}, float[2] ws = {0.25, 2.0}, int8[2] wz = {0, -1}, float ys = {4.0}, uint8 yz = {9}> {
      scale = Mul (xs, ws)
      y = tenon.Linear <transB = 1> (x, w, b, "", scale, xz, wz)
    })");
}

TEST_F(IntegerProductLoweringTest, KeepsAGridThatVariesAlongTheSum) {
  ExpectUnchanged(R"(
    g (uint8[N, 2] x, int8[2, 2] w) => (float[N, 2] y)
    <float xs = {0.5}, uint8 xz = {3}, float[2] ws = {0.25, 2.0}, int8[2] wz = {0, -1}, float ys = {4.0}, uint8 yz = {9}> {
      xr = DequantizeLinear (x, xs, xz)
      wr = DequantizeLinear <axis = 0> (w, ws, wz)
      y = MatMul (xr, wr)
    })");
  ExpectUnchanged(R"(
    g (int8[N, 2] x, uint8[2, 2] w) => (float[N, 2] y)
    <float xs = {0.5}, uint8 xz = {3}, float[2] ws = {0.25, 2.0}, int8[2] wz = {0, -1}, float ys = {4.0}, uint8 yz = {9}> {
      xr = DequantizeLinear <axis = 1> (x, ws, wz)
      wr = DequantizeLinear (w, xs, xz)
      y = MatMul (xr, wr)
    })");
}

TEST_F(IntegerProductLoweringTest, KeepsZeroPointsForEachRowAndSumsThatAreRead) {
  ExpectUnchanged(R"(
    g (uint8[2, 3] x, int8[3, 2] w, uint8[2] xz) => (float[2, 2] y) {
      sums = MatMulInteger (x, w, xz)
      y = Cast <to = 1> (sums)
    })");
  ExpectUnchanged(R"(
    g (uint8[N, 3] x, int8[3, 2] w) => (float[N, 2] y, int32[N, 2] sums) {
      sums = MatMulInteger (x, w)
      y = Cast <to = 1> (sums)
    })");
}

TEST_F(IntegerProductLoweringTest, KeepsAnEmptySumFromItsScale) {
  ExpectUnchanged(R"(g (int8[1, 0] w, float[1] b, float s) => (y) {
    r = DequantizeLinear (w, s)  y = Gemm <transB = 1> (r, r, b) })");
}

}  // namespace
}  // namespace tenon::core::test
