#include "tests/support/transformer_fixture.h"

namespace tenon::core::test {
namespace {

class NegationEliminationTest : public TransformerTest {
 protected:
  NegationEliminationTest() : TransformerTest({"NegationElimination", "DeadCodeElimination"}) {}
};

TEST_F(NegationEliminationTest, CancelsTwoNegations) {
  ExpectRewrite("g (bool[N] c) => (y) { a = Not (c) b = Not (a) y = Not (b) }",
                "g (bool[N] c) => (y) { y = Not (c) }");
}

TEST_F(NegationEliminationTest, SwapsTheChoicesOfAWhere) {
  ExpectRewrite("g (bool[N] c, float a, float b) => (y) { n = Not (c) y = Where (n, a, b) }",
                "g (bool[N] c, float a, float b) => (y) { y = Where (c, b, a) }");
}

TEST_F(NegationEliminationTest, KeepsANegatedChoice) {
  ExpectUnchanged("g (bool[N] c, bool a) => (y) { n = Not (a) y = Where (c, n, a) }");
}

TEST_F(NegationEliminationTest, CancelsTwoNegs) {
  ExpectRewrite("g (float[N] x) => (y) { t = Neg (x) u = Neg (t) y = Exp (u) }",
                "g (float[N] x) => (y) { y = Exp (x) }");
}

}  // namespace
}  // namespace tenon::core::test
