#include "tests/support/transformer_fixture.h"

namespace tenon::core::test {
namespace {

class CastLikeResolutionTest : public TransformerTest {
 protected:
  CastLikeResolutionTest() : TransformerTest({"CastLikeResolution"}) {}
};

TEST_F(CastLikeResolutionTest, NamesTheType) {
  ExpectRewrite("g (float[N] x, double z) => (y) { y = CastLike (x, z) }",
                "g (float[N] x, double z) => (y) { y = Cast <to = 11> (x) }");
}

TEST_F(CastLikeResolutionTest, KeepsACastToAnUnknownType) {
  SkipRunning();
  ExpectUnchanged("g (float[N] x) => (y) { z = com.microsoft.Next (x) y = CastLike (x, z) }");
}

}  // namespace
}  // namespace tenon::core::test
