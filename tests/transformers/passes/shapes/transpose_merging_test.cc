#include "tests/support/transformer_fixture.h"

namespace tenon::core::test {
namespace {

class TransposeMergingTest : public TransformerTest {
 protected:
  TransposeMergingTest() : TransformerTest({"TransposeMerging", "DeadCodeElimination"}) {}
};

TEST_F(TransposeMergingTest, ComposesPermutations) {
  ExpectRewrite(R"(
    g (float[A, B, C] x) => (y) {
      t = Transpose <perm = [1, 0, 2]> (x) y = Transpose <perm = [0, 2, 1]> (t)
    })",
                "g (float[A, B, C] x) => (y) { y = Transpose <perm = [1, 2, 0]> (x) }");
}

TEST_F(TransposeMergingTest, SkipsATransposeThatOthersRead) {
  ExpectRewrite("g (float[A, B] x) => (t, y) { t = Transpose (x) u = Transpose (t) y = Relu (u) }",
                "g (float[A, B] x) => (t, y) { t = Transpose (x) y = Relu (x) }");
}

TEST_F(TransposeMergingTest, KeepsThePairThatAloneTellsTheRank) {
  ExpectUnchanged(
      "g (float[] x) => (y) { t = Transpose <perm = [1, 0]> (x) y = Transpose <perm = [1, 0]> (t) "
      "}");
}

}  // namespace
}  // namespace tenon::core::test
