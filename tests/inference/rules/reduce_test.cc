#include "tests/support/operator_cases.h"

namespace tenon::test {
namespace {

TEST(ReduceRuleTest, Shapes) {
  EXPECT_EQ(InferY("float[N, T] x", "y = ReduceMean <axes = [-1]> (x)", 13), "float[N, 1]");
  EXPECT_EQ(InferY("float[N, T] x", "y = ReduceSum <keepdims = 0> (x)"), "float[]");
  EXPECT_EQ(InferY("float[N, T] x", "y = ReduceSum <noop_with_empty_axes = 1> (x)"), "float[N, T]");
  EXPECT_EQ(InferY("float[N, T] x", "y = ArgMax <axis = 1, keepdims = 0> (x)"), "int64[N]");
  EXPECT_EQ(InferY("float[N, T] x", "s = Shape (x) y = ReduceProd (s)"), "int64[1] {N * T}");
}

}  // namespace
}  // namespace tenon::test
