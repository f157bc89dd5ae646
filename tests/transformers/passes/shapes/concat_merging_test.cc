#include "tests/support/transformer_fixture.h"

namespace tenon::core::test {
namespace {

class ConcatMergingTest : public TransformerTest {
 protected:
  ConcatMergingTest() : TransformerTest({"ConcatMerging", "DeadCodeElimination"}) {}
};

TEST_F(ConcatMergingTest, FlattensATreeInOrder) {
  ExpectRewrite(R"(
    g (float[N, 1] a, float[N, 2] b, float[N, 3] c) => (y) {
      p = Concat <axis = -1> (a, b) q = Concat <axis = 1> (c, p) y = Concat <axis = 1> (q, b)
    })",
                "g (float[N, 1] a, float[N, 2] b, float[N, 3] c) => (y) { y = Concat <axis = 1> "
                "(c, a, b, b) }");
}

TEST_F(ConcatMergingTest, KeepsAnotherAxis) {
  ExpectUnchanged(R"(
    g (float[1, 2] a, float[2, 2] b) => (y) { p = Concat <axis = 0> (a, a) y = Concat <axis = 1> (p, b) })");
}

TEST_F(ConcatMergingTest, StopsDoublingItsParts) {
  ExpectUnchanged(
      "g (float[N] a) => (y) { p = Concat <axis = 0> (a, a, a, a, a, a, a, a, a) y = Concat <axis "
      "= 0> (p, p) }");
}

TEST_F(ConcatMergingTest, KeepsPartsThatFitOnlyWhileTheyAreEmpty) {
  ExpectUnchanged(R"(g (float[1, K, 0] a, float[1, K, 1] b, float[1, 1, 2] c) => (y) {
    p = Concat <axis = 1> (a, b)  y = Concat <axis = 1> (c, p) })");
}

TEST_F(ConcatMergingTest, MergesAConcatThatAnotherReadsTwice) {
  ExpectRewrite(
      "g (float[N] a, float[M] b) => (y) { t = Concat <axis = 0> (a, b) y = Concat <axis = 0> (t, "
      "t) }",
      "g (float[N] a, float[M] b) => (y) { y = Concat <axis = 0> (a, b, a, b) }");
}

}  // namespace
}  // namespace tenon::core::test
