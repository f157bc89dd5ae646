#include "tests/support/transformer_fixture.h"

namespace tenon::core::test {
namespace {

class RequantizationEliminationTest : public TransformerTest {
 protected:
  RequantizationEliminationTest()
      : TransformerTest({"RequantizationElimination", "DeadCodeElimination"}) {}
};

std::string Requantized(std::string_view again) {
  return absl::StrCat(R"(
    g (uint8[N] q) => (y) <float s = {0.1}, float t = {0.2}, uint8 z = {3}, uint8 w = {4}> {
      d = DequantizeLinear (q, s, z) r = QuantizeLinear )",
                      again, " y = Cast <to = 6> (r) }");
}

TEST_F(RequantizationEliminationTest, CancelsAPairWithOneScaleAndZeroPoint) {
  ExpectRewrite(Requantized("(d, s, z)"), "g (uint8[N] q) => (y) { y = Cast <to = 6> (q) }");
}

TEST_F(RequantizationEliminationTest, KeepsAChangeOfEither) {
  ExpectUnchanged(Requantized("(d, t, z)"));
  ExpectUnchanged(Requantized("(d, s, w)"));
  ExpectUnchanged(Requantized("(d, s)"));
}

}  // namespace
}  // namespace tenon::core::test
