#include "tests/support/operator_cases.h"

namespace tenon::test {
namespace {

constexpr std::string_view kMatrix = "float[2, 3] {1, 5, 5, 4, 2, 6}";

TEST(ReduceKernelTest, WorksAlongAnyAxes) {
  EXPECT_EQ(RunNode("y = ReduceSum (x, axes)", {kMatrix, "int64[1] {0}"}),
            "float[1, 3] {5, 7, 11}");
  EXPECT_EQ(RunNode("y = ReduceMax <keepdims = 0> (x)", {kMatrix}), "float[] {6}");
  EXPECT_EQ(RunNode("y = ArgMax <axis = 1, select_last_index = 1> (x)", {kMatrix}),
            "int64[2, 1] {2, 2}");
  EXPECT_EQ(RunNode("y = ReduceSum (x, axes)", {"float[0, 2] {}", "int64[1] {0}"}),
            "float[1, 2] {0, 0}");
}

TEST(ReduceKernelTest, SoftmaxFlattensBeforeOpset13) {
  constexpr std::string_view kZeros = "float[1, 2, 2] {0, 0, 0, 0}";
  EXPECT_EQ(RunNode("y = Softmax <axis = 1> (x)", {kZeros}, 11),
            "float[1, 2, 2] {0.25, 0.25, 0.25, 0.25}");
  EXPECT_EQ(RunNode("y = Softmax <axis = 1> (x)", {"float[1, 2, 2] {0, 9, 0, -inf}"}, 13),
            "float[1, 2, 2] {0.5, 1, 0.5, 0}");
}

}  // namespace
}  // namespace tenon::test
