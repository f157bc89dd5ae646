#include "tests/support/operator_cases.h"

namespace tenon::core::test {
namespace {

TEST(SamplingRuleTest, ResizeFollowsOnlyScalesThatFloatsHoldExactly) {
  EXPECT_EQ(InferY("float[N, H, W, D] x, float[4] s = {1, 0.5, 2, 0.7}", "y = Resize (x, \"\", s)"),
            "float[N, H // 2, 2 * W, ?]");
  EXPECT_EQ(InferY("float[10] x, float[1] s = {0.7}", "y = Resize (x, s)", 10), "float[7]");
  EXPECT_EQ(InferY("float[N, H] x, float[1] s", "y = Resize <axes = [-1]> (x, \"\", s)"),
            "float[N, ?]");
}

TEST(SamplingRuleTest, ResizeToSymbolicSizes) {
  EXPECT_EQ(InferY("float[N, H] x, float[A, B] z", "s = Shape (z) y = Resize (x, \"\", \"\", s)"),
            "float[A, B]");
  constexpr std::string_view kFit =
      "y = Resize <keep_aspect_ratio_policy = \"not_larger\"> (x, \"\", \"\", s)";
  EXPECT_EQ(InferY("float[2, 4] x, int64[2] s = {8, 8}", kFit), "float[4, 8]");
  EXPECT_EQ(InferY("float[H, 4] x, int64[2] s = {8, 8}", kFit), "float[?, ?]");
}

TEST(SamplingRuleTest, RegionsAndGrids) {
  EXPECT_EQ(InferY("float[N, C, H, W] x, float[R, 4] r, int64[R] b",
                   "y = RoiAlign <output_height = 7> (x, r, b)"),
            "float[R, C, 7, 1]");
  EXPECT_EQ(InferY("float[N, C, H, W] x, float[N, A, B, 2] g", "y = GridSample (x, g)"),
            "float[N, C, A, B]");
}

}  // namespace
}  // namespace tenon::core::test
