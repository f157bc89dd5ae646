#include "tests/support/operator_cases.h"

namespace tenon::test {
namespace {

TEST(SequenceRuleTest, ChunksNeedNotBeEqual) {
  constexpr std::string_view kInputs =
      "float[N, 9] x, int64 chunk = {4}, int64 last = {-1}, int64 any";
  EXPECT_EQ(InferY(kInputs, "y = SplitToSequence <axis = 1> (x, chunk)"), "seq(float[N, ?])");
  EXPECT_EQ(InferY(kInputs, "s = SplitToSequence <axis = 1> (x, chunk) y = SequenceAt (s, last)"),
            "float[N, 1]");
  EXPECT_EQ(InferY(kInputs, "s = SplitToSequence <axis = 1> (x, chunk) y = SequenceAt (s, any)"),
            "float[N, ?]");
}

}  // namespace
}  // namespace tenon::test
