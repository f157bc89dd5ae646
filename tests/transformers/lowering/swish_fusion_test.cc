#include "tests/support/lowering_fixture.h"

namespace tenon::core::test {
namespace {

class SwishFusionTest : public LoweringTest {
 protected:
  SwishFusionTest() : LoweringTest({"SwishFusion"}) {}
};

TEST_F(SwishFusionTest, FusesEitherGate) {
  ExpectRewrite(R"(
    g (float[N] x) => (float[N] y) {
      s = Sigmoid (x)
      y = Mul (s, x)
    })",
                R"(
    g (float[N] x) => (float[N] y) {
      y = tenon.Activation <activation = "Swish"> (x)
    })");
  ExpectRewrite(R"(
    g (float[N] x) => (float[N] y) {
      s = HardSigmoid <alpha = 0.25> (x)
      y = Mul (x, s)
    })",
                R"(
    g (float[N] x) => (float[N] y) {
      y = tenon.Activation <activation = "HardSwish", alpha = 0.25, beta = 0.5> (x)
    })");
}

TEST_F(SwishFusionTest, KeepsAGateOfAnotherValueOrOneThatIsRead) {
  ExpectUnchanged(R"(
    g (float[N] x, float[N] z) => (float[N] y) {
      s = Sigmoid (z)
      y = Mul (s, x)
    })");
  ExpectUnchanged(R"(
    g (float[N] x) => (float[N] y, float[N] s) {
      s = Sigmoid (x)
      y = Mul (s, x)
    })");
}

}  // namespace
}  // namespace tenon::core::test
