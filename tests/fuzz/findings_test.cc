// What the fuzzers have found.
#include "runtime/kernel_evaluator.h"
#include "tests/support/lowering_fixture.h"
#include "tests/support/running.h"

namespace tenon::core::test {
namespace {

TEST(FindingsTest, ReadingAnOutputThatItsKernelDoesNotMakeIsAnError) {
  const auto session = Must(Session::Create(ParseLowered(R"(
    g (float[1, 1, 2] x) => (float[?, ?, ?] y) {
      first, second = tenon.ChannelsFirst (x)
      y = Add (first, second)
    })")));
  EXPECT_THAT(session->Run({{"x", ParseTensor("float[1, 1, 2] {1, 2}")}}),
              FailsWith("its input 1 was never produced"));
}

TEST(FindingsTest, GatherNdRefusesATupleLengthThatWouldOverflow) {
  const auto model = Parse(
      "g (float[N, 2] x, int64[N, 9223372036854775807] i) => (y) { y = GatherND <batch_dims = 1> "
      "(x, i) }");
  EXPECT_THAT(InferShapes(*model, KernelEvaluator()), FailsWith("do not fit its inputs"));
}

}  // namespace
}  // namespace tenon::core::test
