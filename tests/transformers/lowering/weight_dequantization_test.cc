#include "tests/support/lowering_fixture.h"

namespace tenon::core::test {
namespace {

class WeightDequantizationTest : public LoweringTest {
 protected:
  WeightDequantizationTest() : LoweringTest({"WeightDequantization"}) {}
};

TEST_F(WeightDequantizationTest, FoldsAConstant) {
  ExpectRewrite(R"(
    g (float[2] x) => (float[2] y) <int8[2] w = {-2, 5}, float s = {0.5}> {
      r = DequantizeLinear (w, s)
      y = Add (x, r)
    })",
                R"(
    g (float[2] x) => (float[2] y) <float[2] r = {-1.0, 2.5}> {
      y = Add (x, r)
    })");
}

TEST_F(WeightDequantizationTest, KeepsAScaleThatIsAnInput) {
  ExpectUnchanged(R"(
    g (float s) => (float[2] y) <int8[2] w = {-2, 5}> {
      y = DequantizeLinear (w, s)
    })");
}

TEST_F(WeightDequantizationTest, RearrangesAConstantButDoesNotExpandOne) {
  ExpectRewrite(
      "g (float x) => (y) <float[2, 2] w = {1, 2, 3, 4}> { r = Transpose (w) y = Add (x, r) }",
      "g (float x) => (y) <float[2, 2] r = {1, 3, 2, 4}> { y = Add (x, r) }");
  ExpectUnchanged("g () => (y) <float w = {1}, int64[1] n = {9}> { y = Expand (w, n) }");
}

TEST_F(WeightDequantizationTest, WidensAFloat16Constant) {
  ExpectRewrite("g (float x) => (y) <float16 w = {15360}> { r = Cast <to = 1> (w) y = Add (x, r) }",
                "g (float x) => (y) <float r = {1}> { y = Add (x, r) }");
}

}  // namespace
}  // namespace tenon::core::test
