#include "tests/support/operator_cases.h"

namespace tenon::test {
namespace {

using testing::HasSubstr;

constexpr std::string_view kMatrix = "int32[2, 3] {1, 2, 3, 4, 5, 6}";

TEST(LayoutKernelTest, MovesElements) {
  EXPECT_EQ(RunNode("y = Transpose (x)", {kMatrix}), "int32[3, 2] {1, 4, 2, 5, 3, 6}");
  EXPECT_EQ(RunNode("y = Slice (x, a, b, axes, steps)",
                    {kMatrix, "int64[1] {9}", "int64[1] {-9}", "int64[1] {1}", "int64[1] {-2}"}),
            "int32[2, 2] {3, 1, 6, 4}");
  EXPECT_EQ(RunNode("y = Concat <axis = 1> (a, b)", {"int32[2, 1] {7, 8}", kMatrix}),
            "int32[2, 4] {7, 1, 2, 3, 8, 4, 5, 6}");
  EXPECT_EQ(RunNode("a, b = Split <axis = 1, num_outputs = 2> (x)", {kMatrix}),
            "int32[2, 2] {1, 2, 4, 5}; int32[2, 1] {3, 6}");
  EXPECT_EQ(RunNode("y = Gather <axis = 1> (x, i)", {kMatrix, "int64[2] {-1, 0}"}),
            "int32[2, 2] {3, 1, 6, 4}");
  EXPECT_EQ(RunNode("y = GatherND <batch_dims = 1> (x, i)", {kMatrix, "int64[2, 1] {2, 0}"}),
            "int32[2] {3, 4}");
  EXPECT_EQ(RunNode("y = Expand (x, s)", {R"(string[1] {"ab"})", "int64[1] {2}"}),
            "string[2] {ab, ab}");
}

TEST(LayoutKernelTest, Pads) {
  EXPECT_EQ(RunNode("y = Pad (x, p, v)", {kMatrix, "int64[4] {0, -1, 0, 1}", "int32 {9}"}),
            "int32[2, 3] {2, 3, 9, 5, 6, 9}");
  EXPECT_EQ(RunNode(R"(y = Pad <mode = "reflect"> (x, p))", {kMatrix, "int64[4] {1, 0, 0, 2}"}),
            "int32[3, 5] {4, 5, 6, 5, 4, 1, 2, 3, 2, 1, 4, 5, 6, 5, 4}");
}

TEST(LayoutKernelTest, RefusesWhatWouldReadOutOfBounds) {
  EXPECT_THAT(RunNode("y = Gather (x, i)", {kMatrix, "int64 {2}"}),
              HasSubstr("index 2 is out of range for size 2"));
  EXPECT_THAT(RunNode("y = Reshape (x, s)", {kMatrix, "int64[2] {4, -1}"}),
              HasSubstr("cannot reshape [2, 3] to [4, -1]"));
  EXPECT_THAT(RunNode("a, b = Split (x, s)", {kMatrix, "int64[2] {3, -1}"}),
              HasSubstr("do not make up an axis of 2"));
  EXPECT_THAT(RunNode("y = Concat <axis = 0> (a, b)", {kMatrix, "int32[1] {1}"}),
              HasSubstr("cannot be joined"));
}

}  // namespace
}  // namespace tenon::test
