#include "tests/support/operator_cases.h"

namespace tenon::core::test {
namespace {

using testing::HasSubstr;

TEST(SelectionRuleTest, TopK) {
  EXPECT_EQ(InferY("float[N, 9] x, float[K] z", "k = Shape (z) v, y = TopK (x, k)"), "int64[N, K]");
  EXPECT_THAT(InferY("float[N, 2] x, int64[1] k = {3}", "y, i = TopK (x, k)"),
              HasSubstr("too short for k"));
}

TEST(SelectionRuleTest, OnlyWhatDependsOnDataIsUnknown) {
  EXPECT_EQ(InferY("float[N, T] x", "y = NonZero (x)"), "int64[2, ?]");
  EXPECT_EQ(InferY("float[3] x = {0, 0.5, 2}", "y = NonZero (x)"), "int64[1, 2] {1, 2}");
  EXPECT_EQ(InferY("float[N, T] x, bool[N] c", "y = Compress <axis = 0> (x, c)"), "float[?, T]");
  EXPECT_EQ(InferY("float[N, 3] x, bool[4] c = {1, 0, 1, 1}", "y = Compress <axis = 1> (x, c)"),
            "float[N, 2]");
  EXPECT_EQ(InferY("float[N, T] x", "u, i, y = Unique (x)"), "int64[N * T]");
  EXPECT_EQ(InferY("float[N, T] x", "y = Unique <axis = 1> (x)"), "float[N, ?]");
  EXPECT_EQ(
      InferY("float[1, N, 4] b, float[1, C, N] s, int64 n", "y = NonMaxSuppression (b, s, n)"),
      "int64[?, 3]");
}

}  // namespace
}  // namespace tenon::core::test
