#include "tests/support/transformer_fixture.h"

namespace tenon::core::test {
namespace {

class SequenceResolutionTest : public TransformerTest {
 protected:
  SequenceResolutionTest() : TransformerTest({"SequenceResolution", "DeadCodeElimination"}) {}
};

TEST_F(SequenceResolutionTest, FollowsInsertsAndErases) {
  ExpectRewrite(R"(
    g (float[A] a, float[B] b, float[C] c) => (y, z) <int64 first = {0}, int64 last = {-1}> {
      two = SequenceConstruct (a, b)
      three = SequenceInsert (two, c, last)
      rest = SequenceErase (three, first)
      item = SequenceAt (rest, last)
      y = Neg (item)
      z = ConcatFromSequence <axis = 0> (rest)
    })",
                "g (float[A] a, float[B] b, float[C] c) => (y, z) { y = Neg (b) z = Concat <axis = "
                "0> (c, b) }");
}

TEST_F(SequenceResolutionTest, SplitsWithAShortLastPart) {
  ExpectRewrite(
      R"(
    g (float[N, 5] x) => (y) <int64 chunk = {2}, int64 last = {-1}> {
      parts = SplitToSequence <axis = 1> (x, chunk)
      y = SequenceAt (parts, last)
    })",
      "g (float[N, 5] x) => (y) <int64[3] s = {2, 2, 1}> { a, b, y = Split <axis = 1> (x, s) }");
}

TEST_F(SequenceResolutionTest, SqueezesPartsThatDoNotKeepTheAxis) {
  ExpectRewrite(R"(
    g (float[2, N] x) => (y) <int64 i = {1}> {
      parts = SplitToSequence <keepdims = 0> (x)
      y = SequenceAt (parts, i)
    })",
                "g (float[2, N] x) => (y) { a, b = Split <axis = 0, split = [1, 1]> (x) y = "
                "Squeeze <axes = [0]> (b) }",
                11);
}

TEST_F(SequenceResolutionTest, KeepsASequenceWhoseLengthOrPositionVaries) {
  ExpectUnchanged(
      "g (float[N] x) => (y) <int64 i = {0}> { s = SplitToSequence (x) y = SequenceAt (s, i) }");
  ExpectUnchanged(
      "g (float[3] x, int64 i) => (y) { s = SplitToSequence (x) y = SequenceAt (s, i) }");
}

TEST_F(SequenceResolutionTest, KeepsPartsThatDoNotAddUp) {
  ExpectUnchanged(R"(g (float[3] x, bool c) => (y) <int64[2] sizes = {1, 1}, int64 i = {0}> {
    y = If (c) <then_branch = a () => (p) { s = SplitToSequence (x, sizes)  p = SequenceAt (s, i) },
                else_branch = b () => (q) { q = Neg (x) }> })");
}

TEST_F(SequenceResolutionTest, ReadsTheElementOfAnOptional) {
  ExpectRewrite("g (float[N] x) => (y) { o = Optional (x) t = OptionalGetElement (o) y = Neg (t) }",
                "g (float[N] x) => (y) { y = Neg (x) }");
}

}  // namespace
}  // namespace tenon::core::test
