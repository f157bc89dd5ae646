#include "tests/support/transformer_fixture.h"

namespace tenon::core::test {
namespace {

class InputScaleFoldingTest : public TransformerTest {
 protected:
  InputScaleFoldingTest() : TransformerTest({"InputScaleFolding", "DeadCodeElimination"}) {}
};

TEST_F(InputScaleFoldingTest, FoldsAFactorIntoAnyLayer) {
  for (const char* layer : {"Conv <pads = [1, 1]>", "ConvTranspose", "MatMul"}) {
    const std::string head = "g (float[N, 1, 1] x) => (y) ";
    ExpectRewrite(head + "<float[1, 1, 2] w = {2, 6}, float c = {2}> { t = Div (x, c) y = " +
                      layer + " (t, w) }",
                  head + "<float[1, 1, 2] w = {1, 3}> { y = " + layer + " (x, w) }");
  }
}

TEST_F(InputScaleFoldingTest, FollowsTheGroupsOfAConv) {
  ExpectRewrite(R"(
    g (float[N, 2, T] x) => (y) <float[4, 1, 2] w = {1, 2, 3, 4, 5, 6, 7, 8}, float[2, 1] a = {2, -1}, float[2, 1] b = {1, 2}> {
      t = Mul (x, a) u = Add (t, b) y = Conv <group = 2> (u, w)
    })",
                R"(
    g (float[N, 2, T] x) => (y) <float[4, 1, 2] w = {2, 4, 6, 8, -5, -6, -7, -8}, float[4] b = {3, 7, 22, 30}> {
      y = Conv <group = 2> (x, w, b)
    })");
}

TEST_F(InputScaleFoldingTest, KeepsAShiftThatThePaddingWouldLack) {
  for (const char* padding : {"pads = [1, 0]", R"(auto_pad = "SAME_UPPER")"}) {
    ExpectUnchanged(
        absl::StrCat("g (float[N, 1, T] x) => (y) <float[1, 1, 2] w = {2, 6}, float c = {2}> { t = "
                     "Add (x, c) y = Conv <",
                     padding, "> (t, w) }"));
  }
}

TEST_F(InputScaleFoldingTest, KeepsALargeShiftAndAValueThatIsNeeded) {
  ExpectUnchanged(
      "g (float[N, 1, T] x) => (y) <float[1, 1, 1] w = {3}, float c = {500}> { t = Sub (x, c) y = "
      "Conv (t, w) }");
  ExpectUnchanged(
      "g (float[N, 1, T] x) => (t, y) <float[1, 1, 1] w = {3}, float c = {2}> { t = Mul (x, c) y = "
      "Conv (t, w) }");
}

TEST_F(InputScaleFoldingTest, KeepsAnExactSumInFrontOfAStep) {
  ExpectUnchanged(R"(
    g (float[N, 1, T] x) => (y) <float[1, 1, 2] w = {1, 1}, float c = {49}> {
      t = Div (x, c) u = Conv (t, w) y = Floor (u)
    })");
}

TEST_F(InputScaleFoldingTest, LeavesAGeluWholeBeforeAMatMul) {
  ExpectUnchanged(R"(
    g (float[N, 1] x) => (y) <float[1, 1] w = {3}, float one = {1}, float half = {0.5}, float root = {1.41421356}> {
      d = Div (x, root) e = Erf (d) s = Add (e, one) p = Mul (x, s) t = Mul (p, half) y = MatMul (t, w)
    })");
}

}  // namespace
}  // namespace tenon::core::test
