// What the fuzzers have found.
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

}  // namespace
}  // namespace tenon::core::test
