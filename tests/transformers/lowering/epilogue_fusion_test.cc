#include "tests/support/lowering_fixture.h"

namespace tenon::core::test {
namespace {

class EpilogueFusionTest : public LoweringTest {
 protected:
  EpilogueFusionTest() : LoweringTest({"EpilogueFusion"}) {}
};

TEST_F(EpilogueFusionTest, TakesTheWholeFormula) {
  ExpectRewrite(R"(
    g (float[N, 3] x, float[3, 5] w, float[5] b, float[N, 5] r) => (float[N, 5] y) <float half = {0.5}> {
      p = tenon.Linear (x, w)
      s = Mul (half, p)
      t = Add (b, s)
      u = Add (t, r)
      y = LeakyRelu <alpha = 0.25> (u)
    })",
                R"(
    g (float[N, 3] x, float[3, 5] w, float[5] b, float[N, 5] r) => (float[N, 5] y) <float half = {0.5}> {
      y = tenon.Linear <activation = "LeakyRelu", alpha = 0.25> (x, w, b, r, half)
    })");
  ExpectRewrite(R"(
    g (float[N, 4, 2] x, float[3, 2, 1] w) => (int8[N, 4, 3] y) <float s = {0.25}, int8 z = {-3}> {
      p = tenon.Conv (x, w)
      t = Tanh (p)
      y = QuantizeLinear (t, s, z)
    })",
                R"(
    g (float[N, 4, 2] x, float[3, 2, 1] w) => (int8[N, 4, 3] y) <float s = {0.25}, int8 z = {-3}> {
      y = tenon.Conv <activation = "Tanh"> (x, w, "", "", "", "", "", "", s, z)
    })");
}

TEST_F(EpilogueFusionTest, TakesAGateOfItsOwnShapeAfterTheActivation) {
  const auto gated = [](std::string_view gate, std::string_view nodes) {
    return absl::StrCat("g (float[N, 3] x, float[3, 5] w, float[", gate, "] up) => (y) {", nodes,
                        "}");
  };
  constexpr std::string_view kApart =
      R"(p = tenon.Linear <activation = "Swish"> (x, w)  y = Mul (up, p))";
  ExpectRewrite(
      gated("N, 5", kApart),
      gated(
          "N, 5",
          R"(y = tenon.Linear <activation = "Swish"> (x, w, "", "", "", "", "", "", "", "", up))"));
  ExpectUnchanged(gated("N, 1", kApart));
}

TEST_F(EpilogueFusionTest, KeepsWhatWouldComeOutOfOrder) {
  ExpectUnchanged(R"(
    g (float[N, 3] x, float[3, 5] w, float[5] b, float[N, 5] r) => (float[N, 5] y) {
      p = tenon.Linear <activation = "Tanh"> (x, w)
      y = Add (p, b)
    })");
  ExpectUnchanged(R"(
    g (float[N, 3] x, float[3, 5] w, float[5] b, float[N, 5] r) => (float[N, 5] y) {
      p = tenon.Linear <activation = "Tanh"> (x, w)
      y = Relu (p)
    })");
  ExpectUnchanged(R"(
    g (float[N, 3] x, float[3, 5] w, float[5] b, float[N, 5] r) => (float[N, 5] y) {
      p = tenon.Linear (x, w, b)
      y = Mul (p, b)
    })");
  ExpectUnchanged(R"(
    g (float[N, 3] x, float[3, 5] w, float[5] b, float[N, 5] r) => (float[N, 5] y) {
      p = tenon.Linear (x, w, "", r)
      y = Add (p, r)
    })");
}

TEST_F(EpilogueFusionTest, KeepsAnOperandThatBroadcastsOtherwise) {
  ExpectUnchanged(R"(
    g (float[5, 3] x, float[3, 5] w, float[5, 1] b) => (float[5, 5] y) {
      p = tenon.Linear (x, w)
      y = Add (p, b)
    })");
  ExpectUnchanged(R"(
    g (float[N, 3] x, float[3, 5] w, float[1, 1, 5] b) => (float[1, N, 5] y) {
      p = tenon.Linear (x, w)
      y = Add (p, b)
    })");
  ExpectUnchanged(R"(
    g (float[N, 3] x, float[3, 5] w, float[M, 5] r) => (float[?, 5] y) {
      p = tenon.Linear (x, w)
      y = Add (p, r)
    })");
}

TEST_F(EpilogueFusionTest, KeepsAProductThatIsReadTwice) {
  ExpectUnchanged(R"(
    g (float[N, 3] x, float[3, 5] w) => (float[N, 5] y, float[N, 5] p) {
      p = tenon.Linear (x, w)
      y = Relu (p)
    })");
}

TEST_F(EpilogueFusionTest, KeepsASumWhoseRoundingCounts) {
  ExpectUnchanged(R"(
    g (float[N, 3] x, float[3, 1] w) => (y) <float[1] magic = {12582912}> { p = tenon.Linear (x, w) y = Add (p, magic) })");
  ExpectUnchanged(R"(
    g (float[N, 3] x, float[3, 5] w, float[5] b) => (y) { p = tenon.Linear (x, w) t = Add (p, b) y = Floor (t) })");
}

}  // namespace
}  // namespace tenon::core::test
