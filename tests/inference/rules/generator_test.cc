#include "tests/support/operator_cases.h"

namespace tenon::test {
namespace {

TEST(GeneratorRuleTest, Shapes) {
  EXPECT_EQ(InferY("float[N, 2] x", "s = Shape (x) y = ConstantOfShape <value = int32[1] {7}> (s)"),
            "int32[N, 2]");
  EXPECT_EQ(InferY("float[N] x, int64 z = {0}, int64 d = {-2}", "n = Size (x) y = Range (n, z, d)"),
            "int64[(N + 1) // 2]");
  EXPECT_EQ(
      InferY("float a = {0}, float b = {1}, float d = {0.25}", "r = Range (a, b, d) y = Shape (r)"),
      "int64[1] {4}");
}

}  // namespace
}  // namespace tenon::test
