#include "tests/support/transformer_fixture.h"

namespace tenon::core::test {
namespace {

class GeluFusionTest : public TransformerTest {
 protected:
  GeluFusionTest() : TransformerTest({"GeluFusion", "DeadCodeElimination"}) {}
};

std::string WithNumbers(std::string_view nodes, std::string_view outputs = "y") {
  return absl::StrCat("g (float[N] x, float[N] z) => (", outputs, R"()
    <float root = {1.4142135}, float inverse = {0.70710678}, float one = {1}, float half = {0.5},
     float[1, 1] wide_half = {0.5}, int64 three = {3}, float cubic = {0.044715}, float slope = {0.7978846}> {)",
                      nodes, "}");
}

constexpr std::string_view kGate = "s = Div (x, root) e = Erf (s) gate = Add (e, one) ";
constexpr std::string_view kErfForm =
    "s = Div (x, root) e = Erf (s) gate = Add (e, one) t = Mul (x, gate) y = Mul (t, half)";

TEST_F(GeluFusionTest, FusesTheErfFormInAnyGrouping) {
  ExpectRewrite(WithNumbers(kErfForm), WithNumbers("y = Gelu (x)"), 20);
  ExpectRewrite(WithNumbers("s = Mul (inverse, x) e = Erf (s) gate = Add (one, e) t = Mul (half, "
                            "x) y = Mul (gate, t)"),
                WithNumbers("y = Gelu (x)"), 20);
}

TEST_F(GeluFusionTest, FusesTheTanhForm) {
  for (const char* cube : {"p = Pow (x, three) c = Mul (p, cubic) ",
                           "p = Mul (cubic, x) q = Mul (x, p) c = Mul (x, q) "}) {
    ExpectRewrite(WithNumbers(absl::StrCat(cube, R"(
                    a = Add (x, c) s = Mul (a, slope) e = Tanh (s) gate = Add (e, one) t = Mul (half, gate) y = Mul (x, t))")),
                  WithNumbers(R"(y = Gelu <approximate = "tanh"> (x))"), 20);
  }
}

TEST_F(GeluFusionTest, KeepsLookalikes) {
  for (const char* rest :
       {"t = Mul (z, gate) y = Mul (t, half)", "t = Mul (x, gate) y = Div (t, half)",
        "t = Mul (x, gate) y = Mul (t, wide_half)"}) {
    ExpectUnchanged(WithNumbers(absl::StrCat(kGate, rest)), 20);
  }
}

TEST_F(GeluFusionTest, KeepsAMiddleValueThatIsNeeded) {
  ExpectUnchanged(WithNumbers(kErfForm, "e, y"), 20);
}
TEST_F(GeluFusionTest, NeedsOpset20) { ExpectUnchanged(WithNumbers(kErfForm), 19); }

// 1 + Erf cancels to 0 there, which the checker must see to allow for it.
TEST_F(GeluFusionTest, FusesTheFormulaOfAConstantInItsTail) {
  SkipRunning();
  ExpectRewrite(
      R"(g () => (y) <float x = {-6}, float r = {0.70710677}, float one = {1}, float h = {0.5}>
      { s = Mul (r, x)  e = Erf (s)  gate = Add (one, e)  t = Mul (h, x)  y = Mul (gate, t) })",
      "g () => (y) <float x = {-6}> { y = Gelu (x) }", 20);
}

TEST_F(GeluFusionTest, DoublesAGeluWhoseHalfIsInAConv) {
  const std::string head = "g (float[N, 1, 2] x, float[1, 1, 1] w) => (y) ";
  const std::string formula = head +
                              "<float one = {1}, float root = {1.41421356}> { d = Div (x, root) e "
                              "= Erf (d) s = Add (e, one) t = Mul (x, s) ";
  ExpectRewrite(formula + "y = Conv (t, w) }",
                head + "<float two = {2}> { e = Gelu (x) t = Mul (e, two) y = Conv (t, w) }", 20);
  ExpectUnchanged(formula + "y = Add (t, w) }", 20);
}

}  // namespace
}  // namespace tenon::core::test
