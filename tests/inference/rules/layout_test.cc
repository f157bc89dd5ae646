#include "tests/support/operator_cases.h"

namespace tenon::test {
namespace {

TEST(LayoutRuleTest, Shapes) {
  EXPECT_EQ(InferY("float[A, B, 3] x", "y = Transpose <perm = [2, 0, 1]> (x)"), "float[3, A, B]");
  EXPECT_EQ(InferY("float[A, 3] a, float[B, 3] b", "y = Concat <axis = -2> (a, b)"),
            "float[A + B, 3]");
  EXPECT_EQ(InferY("float[N, 1] x, int64[3] s = {2, 1, 4}", "y = Expand (x, s)"), "float[2, N, 4]");
  EXPECT_EQ(InferY("float[N, 5] x, int64[4] p = {1, -1, 2, 0}", "y = Pad (x, p)"),
            "float[N + 3, 4]");
  EXPECT_EQ(InferY("float[V, 8] x, int64[N, T] i", "y = Gather (x, i)"), "float[N, T, 8]");
  EXPECT_EQ(InferY("float[N, 5, 4] x, int64[N, K, 1] i", "y = GatherND <batch_dims = 1> (x, i)"),
            "float[N, K, 4]");
}

TEST(LayoutRuleTest, ContentsMoveWithTheElementsAtAnyRank) {
  EXPECT_EQ(InferY("float[A, B] x, int64[2, 1] other, int64[1] one = {1}",
                   "s = Shape (x) u = Unsqueeze (s, one) c = Concat <axis = 1> (u, other) y = "
                   "Transpose (c)"),
            "int64[2, 2] {A, B, ?, ?}");
}

}  // namespace
}  // namespace tenon::test
