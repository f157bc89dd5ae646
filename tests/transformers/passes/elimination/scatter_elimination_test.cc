#include "tests/support/transformer_fixture.h"

namespace tenon::core::test {
namespace {

class ScatterEliminationTest : public TransformerTest {
 protected:
  ScatterEliminationTest() : TransformerTest({"ScatterElimination", "DeadCodeElimination"}) {}
};

// `count` is the Range's inputs.
std::string Scattered(std::string_view count) {
  return absl::StrCat(R"(
    g (float[N, 3] x, float[N, 3] z) => (y) <int64 zero = {0}, int64 one = {1}, int64 back = {-1}, int64[1] last = {-1}> {
      s = Shape (x) n = Gather (s, zero) m = Sub (n, one) r = Range )",
                      count, " i = Unsqueeze (r, last) t = ScatterND (x, i, z) y = Neg (t) }");
}

TEST_F(ScatterEliminationTest, FollowsARange) {
  ExpectRewrite(Scattered("(zero, n, one)"),
                "g (float[N, 3] x, float[N, 3] z) => (y) { y = Neg (z) }");
}

TEST_F(ScatterEliminationTest, ReadsConstantIndices) {
  ExpectRewrite(R"(
    g (float[2, 2] x, float[2, 2] z) => (y) <int64[2, 2, 2] i = {0, 0, 0, 1, 1, 0, -1, -1}> {
      t = ScatterND (x, i, z) y = Neg (t)
    })",
                "g (float[2, 2] x, float[2, 2] z) => (y) { y = Neg (z) }");
}

TEST_F(ScatterEliminationTest, KeepsAnotherOrderOrAPart) {
  ExpectUnchanged(Scattered("(m, back, back)"));
  ExpectUnchanged(
      "g (float[2] x, float[2] z) => (y) <int64[2, 1] i = {1, 0}> { y = ScatterND (x, i, z) }");
  ExpectUnchanged(
      "g (float[3] x, float[2] z) => (y) <int64[2, 1] i = {0, 1}> { y = ScatterND (x, i, z) }");
}

TEST_F(ScatterEliminationTest, KeepsAReduction) {
  ExpectUnchanged(R"(
    g (float[2] x, float[2] z) => (y) <int64[2, 1] i = {0, 1}> { y = ScatterND <reduction = "add"> (x, i, z) })");
}

}  // namespace
}  // namespace tenon::core::test
