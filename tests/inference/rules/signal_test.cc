#include "tests/support/operator_cases.h"

namespace tenon::core::test {
namespace {

TEST(SignalRuleTest, Shapes) {
  EXPECT_EQ(InferY("float[N, T, 3, 1] x", "y = DFT <onesided = 1> (x)", 17),
            "float[N, T // 2 + 1, 3, 2]");
  EXPECT_EQ(InferY("float[N, T, 3, 2] x", "y = DFT <onesided = 1, inverse = 1> (x)", 20),
            "float[N, T, 4, 1]");
  EXPECT_EQ(InferY("float[N, T, 1] x, int64 a", R"(y = DFT (x, "", a))", 20), "float[N, T, 2]");
  EXPECT_EQ(InferY("float[N, T, 1] x, int64 s = {2}, float[4] w", "y = STFT (x, s, w)"),
            "float[N, T // 2 - 1, 3, 2]");
  EXPECT_EQ(InferY("float[T] x", "n = Size (x) y = HannWindow <output_datatype = 11> (n)"),
            "double[T]");
}

}  // namespace
}  // namespace tenon::core::test
