#include "tests/support/lowering_fixture.h"

namespace tenon::core::test {
namespace {

class RotaryFusionTest : public LoweringTest {
 protected:
  RotaryFusionTest() : LoweringTest({"RotaryFusion"}) {}
};

std::string Rotation(std::string_view turn, std::string_view table = "N, 1, T, 4") {
  return absl::StrCat("g (float[N, 2, T, 4] x, float[", table, "] cos, float[", table,
                      "] sin) => (y) {", turn,
                      "  a = Mul (x, cos)  b = Mul (sin, turned)  y = Add (b, a) }");
}

constexpr std::string_view kTurn = R"(
    first, second = Split <axis = -1, num_outputs = 2> (x)
    minus = Neg (second)
    turned = Concat <axis = 3> (minus, first))";

TEST_F(RotaryFusionTest, FusesTheRotationOfHalves) {
  ExpectRewrite(Rotation(kTurn), R"(
    g (float[N, 2, T, 4] x, float[N, 1, T, 4] cos, float[N, 1, T, 4] sin) => (y) {
      y = tenon.Rotary (x, cos, sin)
    })");
}

TEST_F(RotaryFusionTest, KeepsOtherHalvesAndOtherAxes) {
  ExpectUnchanged(Rotation(R"(
    first, second = Split <axis = -1, num_outputs = 2> (x)
    minus = Neg (first)
    turned = Concat <axis = 3> (minus, second))"));
  ExpectUnchanged(Rotation(R"(
    first, second = Split <axis = 1, num_outputs = 2> (x)
    minus = Neg (second)
    turned = Concat <axis = 1> (minus, first))"));
}

TEST_F(RotaryFusionTest, KeepsTablesThatAreStretchedOrStretchTheInput) {
  ExpectUnchanged(Rotation(kTurn, "N, 1, T, 1"));
  ExpectUnchanged(Rotation(kTurn, "3, N, 1, T, 4"));
}

}  // namespace
}  // namespace tenon::core::test
