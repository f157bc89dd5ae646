#include "tests/support/transformer_fixture.h"

namespace tenon::core::test {
namespace {

class ShuffleFusionTest : public TransformerTest {
 protected:
  ShuffleFusionTest() : TransformerTest({"ShuffleFusion", "DeadCodeElimination"}) {}
};

std::string Shuffled(std::string_view grouped, std::string_view perm, std::string_view restored) {
  return absl::StrCat("g (float[N, 6, 2] x) => (y) <int64[4] a = {", grouped, "}, int64[3] b = {",
                      restored, "}> { t = Reshape (x, a) u = Transpose <perm = [", perm,
                      "]> (t) y = Reshape (u, b) }");
}

TEST_F(ShuffleFusionTest, GathersTheChannels) {
  ExpectRewrite(Shuffled("0, 2, 3, 2", "0, 2, 1, 3", "0, 6, 2"),
                "g (float[N, 6, 2] x) => (y) <int64[6] i = {0, 3, 1, 4, 2, 5}> { y = Gather <axis "
                "= 1> (x, i) }");
}

TEST_F(ShuffleFusionTest, KeepsWhatMovesAnotherAxis) {
  ExpectUnchanged(Shuffled("0, 2, 3, 2", "0, 3, 2, 1", "0, 6, 2"));
  ExpectUnchanged(Shuffled("0, 2, 2, 3", "0, 2, 1, 3", "0, 6, 2"));
  ExpectUnchanged(Shuffled("0, 2, 3, 2", "0, 2, 1, 3", "0, 3, 4"));
}

}  // namespace
}  // namespace tenon::core::test
