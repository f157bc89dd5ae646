#include "tests/support/lowering_fixture.h"

namespace tenon::core::test {
namespace {

class QuantizedExpansionTest : public LoweringTest {
 protected:
  QuantizedExpansionTest() : LoweringTest({"QuantizedExpansion"}) {}
};

TEST_F(QuantizedExpansionTest, SpellsOutEachOperand) {
  ExpectRewrite(R"(
    g (uint8[N, 2] a, uint8[2] b) => (uint8[N, 2] y)
    <float s = {0.5}, uint8 z = {3}, float t = {0.75}, uint8 u = {100}> {
      y = com.microsoft.QLinearAdd (a, s, z, b, t, u, t, z)
    })",
                R"(
    g (uint8[N, 2] a, uint8[2] b) => (uint8[N, 2] y)
    <float s = {0.5}, uint8 z = {3}, float t = {0.75}, uint8 u = {100}> {
      ar = DequantizeLinear (a, s, z)
      br = DequantizeLinear (b, t, u)
      sum = Add (ar, br)
      y = QuantizeLinear (sum, t, z)
    })");
  ExpectRewrite(R"(
    g (uint8[N, 2] a, uint8[N, 1] b) => (uint8[N, 3] y)
    <float s = {0.5}, uint8 z = {3}, float t = {0.75}, uint8 u = {100}> {
      y = com.microsoft.QLinearConcat <axis = 1> (t, z, a, s, z, b, t, u)
    })",
                R"(
    g (uint8[N, 2] a, uint8[N, 1] b) => (uint8[N, 3] y)
    <float s = {0.5}, uint8 z = {3}, float t = {0.75}, uint8 u = {100}> {
      ar = DequantizeLinear (a, s, z)
      br = DequantizeLinear (b, t, u)
      both = Concat <axis = 1> (ar, br)
      y = QuantizeLinear (both, t, z)
    })");
}

TEST_F(QuantizedExpansionTest, KeepsAnOmittedZeroPointAndAnotherLayout) {
  ExpectUnchanged(R"(
    g (int8[N] a) => (int8[N] y) <float s = {0.5}> {
      y = com.microsoft.QLinearSigmoid (a, s, "", s)
    })");
  ExpectUnchanged(R"(
    g (uint8[1, 2, 2, 3] a) => (uint8[1, 1, 1, 3] y)
    <float s = {0.5}, uint8 z = {3}, float t = {0.75}, uint8 u = {100}> {
      y = com.microsoft.QLinearGlobalAveragePool <channels_last = 1> (a, s, z, t, u)
    })");
}

TEST_F(QuantizedExpansionTest, KeepsAnOutputScaleOfZero) {
  ExpectUnchanged(R"(g (uint8[N] a) => (y) <float s = {0.5}, uint8 z = {0}, float t = {0}> {
    y = com.microsoft.QLinearAdd (a, s, z, a, t, z, t, z) })");
}

}  // namespace
}  // namespace tenon::core::test
