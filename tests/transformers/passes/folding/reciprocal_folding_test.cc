#include "tests/support/transformer_fixture.h"

namespace tenon::core::test {
namespace {

class ReciprocalFoldingTest : public TransformerTest {
 protected:
  ReciprocalFoldingTest() : TransformerTest({"ReciprocalFolding", "DeadCodeElimination"}) {}
};

TEST_F(ReciprocalFoldingTest, DividesByARoot) {
  ExpectRewrite(
      "g (float[N] x, float[N] v) => (y) { d = Sqrt (v) r = Reciprocal (d) y = Mul (r, x) }",
      "g (float[N] x, float[N] v) => (y) { d = Sqrt (v) y = Div (x, d) }");
}

TEST_F(ReciprocalFoldingTest, KeepsPlainArithmetic) {
  ExpectUnchanged("g (float[N] x, float[N] v) => (y) { r = Reciprocal (v) y = Mul (r, x) }");
}

TEST_F(ReciprocalFoldingTest, KeepsAReciprocalThatIsShared) {
  ExpectUnchanged("g (float[N] x) => (r, y) { d = Sqrt (x) r = Reciprocal (d) y = Mul (r, x) }");
}

TEST_F(ReciprocalFoldingTest, KeepsAProductInFrontOfAStep) {
  ExpectUnchanged(
      "g (float[N] x, float[N] v) => (y) { d = Sqrt (v) r = Reciprocal (d) p = Mul (r, x) y = Less "
      "(p, x) }");
}

TEST_F(ReciprocalFoldingTest, TakesOneOverARootForItsReciprocal) {
  const auto over = [](int number) {
    return absl::StrCat("g (float[N] x, float[N] v) => (y) <float c = {", number,
                        "}> { d = Sqrt (v) r = Div (c, d) y = Mul (x, r) }");
  };
  ExpectRewrite(over(1), "g (float[N] x, float[N] v) => (y) { d = Sqrt (v) y = Div (x, d) }");
  ExpectUnchanged(over(2));
}

}  // namespace
}  // namespace tenon::core::test
