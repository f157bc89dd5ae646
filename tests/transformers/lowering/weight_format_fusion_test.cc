#include "tests/support/lowering_fixture.h"

namespace tenon::core::test {
namespace {

class WeightFormatFusionTest : public LoweringTest {
 protected:
  WeightFormatFusionTest() : LoweringTest({"WeightFormatFusion"}) {}
};

TEST_F(WeightFormatFusionTest, ReadsThroughATransposeAndACast) {
  ExpectRewrite(R"(
    g (float[N, 3] x, float16[5, 3] h) => (float[N, 5] y) {
      t = Transpose (h)
      w = Cast <to = 1> (t)
      y = tenon.Linear (x, w)
    })",
                R"(
    g (float[N, 3] x, float16[5, 3] h) => (float[N, 5] y) {
      y = tenon.Linear <transB = 1> (x, h)
    })");
}

std::string Dequantizing(std::string_view nodes) {
  return absl::StrCat(R"(
    g (float[N, 2] x) => (float[N, 2] y)
    <int8[2, 2] q = {-128, 5, 127, 9}, float[2] s = {0.5, 0.25}, int8[2] z = {3, -7}> {)",
                      nodes, "}");
}

TEST_F(WeightFormatFusionTest, TakesAScaleForEachColumn) {
  ExpectRewrite(Dequantizing("w = DequantizeLinear (q, s, z)  y = tenon.Linear (x, w)"),
                Dequantizing(R"(y = tenon.Linear (x, q, "", "", "", "", z, "", "", "", "", s))"));
}

TEST_F(WeightFormatFusionTest, KeepsAScaleAlongTheSum) {
  ExpectUnchanged(
      Dequantizing("w = DequantizeLinear <axis = 0> (q, s, z)  y = tenon.Linear (x, w)"));
  ExpectUnchanged(
      Dequantizing("w = DequantizeLinear (q, s, z)  y = tenon.Linear <transB = 1> (x, w)"));
}

TEST_F(WeightFormatFusionTest, KeepsATransposeThatMovesNothingAndACastOfIntegers) {
  ExpectUnchanged(R"(
    g (float[N, 3] x, float[3, 3] t) => (float[N, 3] y) {
      w = Transpose <perm = [0, 1]> (t)
      y = tenon.Linear (x, w)
    })");
  ExpectUnchanged(R"(
    g (float[N, 3] x, int16[3, 3] t) => (float[N, 3] y) {
      w = Cast <to = 1> (t)
      y = tenon.Linear (x, w)
    })");
}

}  // namespace
}  // namespace tenon::core::test
