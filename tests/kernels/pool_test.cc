#include "tests/support/operator_cases.h"

namespace tenon::test {
namespace {

TEST(PoolKernelTest, PaddingIsNeverTheMaximum) {
  EXPECT_EQ(RunNode("y = MaxPool <kernel_shape = [2], strides = [2], pads = [1, 0]> (x)",
                    {"float[1, 1, 3] {-3, -2, -1}"}),
            "float[1, 1, 2] {-3, -1}");
}

}  // namespace
}  // namespace tenon::test
