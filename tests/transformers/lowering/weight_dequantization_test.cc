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

}  // namespace
}  // namespace tenon::core::test
