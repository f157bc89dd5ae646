#include "tests/support/transformer_fixture.h"

namespace tenon::core::test {
namespace {

class ConstantFoldingTest : public TransformerTest {
 protected:
  ConstantFoldingTest() : TransformerTest({"ConstantFolding"}) {}
};

TEST_F(ConstantFoldingTest, FoldsAChain) {
  ExpectRewrite(
      "g (float[N, 2] x) => (y) <float[2] k = {1.5, 2}> { a = Neg (k) b = Mul (a, k) y = Add (x, "
      "b) }",
      "g (float[N, 2] x) => (y) <float[2] b = {-2.25, -4}> { y = Add (x, b) }");
}

TEST_F(ConstantFoldingTest, FoldsTheStaticPartOfAShape) {
  ExpectRewrite(
      "g (float[N, 3] x) => (y, s) <int64 one = {1}> { s = Shape (x) y = Gather (s, one) }",
      "g (float[N, 3] x) => (y, s) <int64 y = {3}> { s = Shape (x) }");
}

TEST_F(ConstantFoldingTest, FoldsOuterConstantsInABranch) {
  ExpectRewrite(R"(
    g (bool c, float x) => (y) <float k = {2}> {
      y = If (c) <then_branch = yes () => (p) { p = Neg (k) }, else_branch = no () => (q) { q = Add (x, k) }>
    })",
                R"(
    g (bool c, float x) => (y) <float k = {2}, float p = {-2}> {
      y = If (c) <then_branch = yes () => (p) {}, else_branch = no () => (q) { q = Add (x, k) }>
    })");
}

TEST_F(ConstantFoldingTest, KeepsWhatDependsOnAnOverridableInitializer) {
  ExpectUnchanged("g (float x, float k = {2}) => (y) { a = Neg (k) y = Add (x, a) }");
}

TEST_F(ConstantFoldingTest, KeepsWhatChangesFromTripToTrip) {
  ExpectUnchanged(R"(
    g (int64 n) => (y) <int64 one = {1}> {
      y = Loop (n, "", one) <body = b (int64 i, bool go, v) => (go, next) { next = Add (v, one) }>
    })");
}

TEST_F(ConstantFoldingTest, KeepsWhatWouldBlowUp) {
  ExpectUnchanged("g () => (y) <int64[2] s = {200, 200}> { y = ConstantOfShape (s) }");
}

TEST_F(ConstantFoldingTest, KeepsWhatFailsOrIsRandomOrDequantizes) {
  SkipRunning();
  ExpectUnchanged("g () => (y) <int64 a = {1}, int64 b = {0}> { y = Div (a, b) }");
  ExpectUnchanged("g () => (y) <float[2] k = {1, 2}> { y = RandomUniformLike (k) }");
  ExpectUnchanged(
      "g () => (y) <int8[2] w = {1, 2}, float s = {0.5}> { y = DequantizeLinear (w, s) }");
}

TEST_F(ConstantFoldingTest, KeepsANodeOnWhichRuntimesDisagree) {
  ExpectUnchanged(
      "g (float x) => (y) <float tie = {2.5}> { q = Cast <to = 22> (tie) f = Cast <to = 1> (q) y = "
      "Add (x, f) }",
      21);
}

TEST_F(ConstantFoldingTest, FoldsAnInverseRealDftUnlessItIsGivenALength) {
  const auto graph = [](std::string_view operands) {
    return absl::StrCat(
        "g (float x) => (y) <float[1, 2, 2] bins = {4, 0, 2, 0}, int64 n = {4}> {"
        "  signal = DFT <inverse = 1, onesided = 1> (",
        operands, ") y = Add (x, signal) }");
  };
  ExpectRewrite(graph("bins"),
                "g (float x) => (y) <float[1, 2, 1] signal = {3, 1}> { y = Add (x, signal) }", 20);
  ExpectUnchanged(graph("bins, n"), 20);
}

TEST_F(ConstantFoldingTest, KeepsAFloat16ResultThatAConstantWouldRound) {
  ExpectUnchanged(
      "g (float16[N] x) => (y) <float16 h = {24752}> { square = Mul (h, h) y = Div (x, square) }");
}

}  // namespace
}  // namespace tenon::core::test
