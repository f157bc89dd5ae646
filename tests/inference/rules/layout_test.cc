#include "tests/support/operator_cases.h"

namespace tenon::core::test {
namespace {

using testing::HasSubstr;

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

TEST(LayoutRuleTest, TilesCropsAndRegroups) {
  EXPECT_EQ(InferY("float[N, 2] x", "s = Shape (x) y = Tile (x, s)"), "float[N * N, 4]");
  EXPECT_EQ(InferY("float[] x, int64[2] r", "y = Tile (x, r)"), "float[?, ?]");
  EXPECT_EQ(InferY("float[N, 8, H, W] x", "y = DepthToSpace <blocksize = 2> (x)"),
            "float[N, 2, 2 * H, 2 * W]");
  EXPECT_EQ(InferY("float[N, 3, H, 4] x", "y = SpaceToDepth <blocksize = 2> (x)"),
            "float[N, 12, H // 2, 2]");
  EXPECT_THAT(InferY("float[1, 3, 2, 2] x", "y = DepthToSpace <blocksize = 2> (x)"),
              HasSubstr("the channels left over"));
  EXPECT_EQ(InferY("float[H, W, 3] x, int64[1] s = {5}", "y = CenterCropPad <axes = [-2]> (x, s)"),
            "float[H, 5, 3]");
  EXPECT_EQ(InferY("float[N, T] x, int64[2] p, int64[1] a = {1}", R"(y = Pad (x, p, "", a))"),
            "float[N, ?]");
}

TEST(LayoutRuleTest, IndexingMovesContents) {
  EXPECT_EQ(InferY("float[A, B] x, int64[1] r = {2}", "s = Shape (x) y = Tile (s, r)"),
            "int64[4] {A, B, A, B}");
  EXPECT_EQ(InferY("float[A, B] x, int64[1] i = {-1}", "s = Shape (x) y = GatherElements (s, i)"),
            "int64[1] {B}");
  EXPECT_EQ(InferY("float[A, B] x, int64[1, 1] i = {0}, int64[1] u = {7}",
                   "s = Shape (x) y = ScatterND (s, i, u)"),
            "int64[2] {7, B}");
  EXPECT_EQ(InferY("float[A, B] x, int64[1] i = {0}, int64[1] u = {7}",
                   R"(s = Shape (x) y = ScatterElements <reduction = "add"> (s, i, u))"),
            "int64[2]");
}

}  // namespace
}  // namespace tenon::core::test
