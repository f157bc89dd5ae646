#include "tests/support/operator_cases.h"

namespace tenon::core::test {
namespace {

using testing::HasSubstr;

TEST(ReshapeRuleTest, Reshape) {
  EXPECT_EQ(InferY("float[N, T, 6] x, int64[4] s = {0, 0, 2, -1}", "y = Reshape (x, s)"),
            "float[N, T, 2, 3]");
  EXPECT_EQ(InferY("float[N, T, 6] x, int64[2] s = {-1, 3}", "y = Reshape (x, s)"),
            "float[2 * N * T, 3]");
  EXPECT_EQ(InferY("float[0, 4] x, int64[2] s = {3, 0}", "y = Reshape <allowzero = 1> (x, s)"),
            "float[3, 0]");
  EXPECT_EQ(InferY("float[N] x, int64[3] s", "y = Reshape (x, s)"), "float[?, ?, ?]");
  EXPECT_EQ(InferY("float[N] x, int64[K] s", "y = Reshape (x, s)"), "float[...]");
  EXPECT_THAT(InferY("float[6] x, int64[2] s = {-1, 4}", "y = Reshape (x, s)"),
              HasSubstr("differ: 6 and 4"));
  EXPECT_THAT(InferY("float[6] x, int32[1] s = {6}", "y = Reshape (x, s)"),
              HasSubstr("cannot be int32; it must be int64"));
}

TEST(ReshapeRuleTest, SqueezeSaysWhatHoldsIfItSucceeds) {
  EXPECT_EQ(InferY("float[N, M] x, int64[1] a = {0}", "y = Squeeze (x, a)"), "float[M]");
  EXPECT_EQ(InferY("float[N, 1] x", "y = Squeeze (x)"), "float[...]");
  EXPECT_EQ(InferY("float[1, 3, 1] x", "y = Squeeze (x)"), "float[3]");
  EXPECT_THAT(InferY("float[5] x, int64[1] a = {0}", "y = Squeeze (x, a)"),
              HasSubstr("differ: 5 and 1"));
}

TEST(ReshapeRuleTest, OtherViews) {
  EXPECT_EQ(InferY("float[N] x", "y = Unsqueeze <axes = [0, -1]> (x)", 11), "float[1, N, 1]");
  EXPECT_EQ(InferY("float[N, C, 4] x", "y = Flatten (x)"), "float[N, 4 * C]");
  EXPECT_EQ(InferY("float[N, C, 4] x", "y = Shape <start = -2> (x)"), "int64[2] {C, 4}");
  EXPECT_EQ(InferY("float[N, 4] x", "y = Size (x)"), "int64[] {4 * N}");
}

}  // namespace
}  // namespace tenon::core::test
