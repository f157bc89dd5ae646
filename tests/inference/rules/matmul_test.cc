#include "tests/support/operator_cases.h"

namespace tenon::test {
namespace {

TEST(MatMulRuleTest, Shapes) {
  EXPECT_EQ(InferY("float[B, 1, N, 4] a, float[3, 4, M] b", "y = MatMul (a, b)"),
            "float[B, 3, N, M]");
  EXPECT_EQ(InferY("float[4] a, float[B, 4, M] b", "y = MatMul (a, b)"), "float[B, M]");
  EXPECT_EQ(InferY("float[4] a, float[4] b", "y = MatMul (a, b)"), "float[]");
  EXPECT_EQ(InferY("float[] a, float[4, 2] b", "y = MatMul (a, b)"), "float[...]");
  EXPECT_EQ(InferY("float[4, N] a, float[M, 4] b, float[M] c",
                   "y = Gemm <transA = 1, transB = 1> (a, b, c)"),
            "float[N, M]");
}

}  // namespace
}  // namespace tenon::test
