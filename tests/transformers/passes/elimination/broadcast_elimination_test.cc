#include "tests/support/transformer_fixture.h"

namespace tenon::core::test {
namespace {

class BroadcastEliminationTest : public TransformerTest {
 protected:
  BroadcastEliminationTest() : TransformerTest({"BroadcastElimination"}) {}
};

TEST_F(BroadcastEliminationTest, SkipsAnExpand) {
  ExpectRewrite(
      "g (float[N, 1] a, float[N, M] b) => (y) { s = Shape (b) e = Expand (a, s) y = Sub (e, b) }",
      "g (float[N, 1] a, float[N, M] b) => (y) { y = Sub (a, b) }");
}

TEST_F(BroadcastEliminationTest, TurnsAFilledTensorIntoAScalar) {
  ExpectRewrite(R"(
    g (float[N] x) => (y) {
      s = Shape (x)
      twos = ConstantOfShape <value = float[1] {2}> (s)
      y = Mul (x, twos)
    })",
                "g (float[N] x) => (y) <float two = {2}> { y = Mul (x, two) }");
}

TEST_F(BroadcastEliminationTest, KeepsAnExpandThatDecidesTheShape) {
  ExpectUnchanged(R"(
    g (float[N, 1] a, float[N, 1] b, float[M] c) => (y) {
      s = Shape (c)
      e = Expand (a, s)
      y = Add (e, b)
    })");
  ExpectUnchanged(
      "g (float[N] a) => (y) <int64[2] s = {1, 1}> { e = Expand (a, s) y = Add (e, a) }");
}

TEST_F(BroadcastEliminationTest, KeepsTheExponentsOfIntegers) {
  ExpectUnchanged(R"(g (int64[N] x) => (y) {
    s = Shape (x)  twos = ConstantOfShape <value = int64[1] {2}> (s)  y = Pow (x, twos) })");
}

}  // namespace
}  // namespace tenon::core::test
