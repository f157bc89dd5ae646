#include "tests/support/transformer_fixture.h"

namespace tenon::core::test {
namespace {

class ResizeTargetFoldingTest : public TransformerTest {
 protected:
  ResizeTargetFoldingTest() : TransformerTest({"ResizeTargetFolding", "DeadCodeElimination"}) {}
};

std::string Resized(std::string_view shape, std::string_view sizes,
                    std::string_view attributes = "") {
  return absl::StrCat("g (float", shape,
                      " x) => (y) <int64[4] c = {1, 1, 2, 3}> { s = Shape (x) t = ", sizes,
                      " y = Resize ", attributes, R"( (x, "", "", t) })");
}

TEST_F(ResizeTargetFoldingTest, FindsTheScales) {
  ExpectRewrite(Resized("[N, 2, 3, 4]", "Mul (s, c)", R"(<mode = "linear">)"), R"(
    g (float[N, 2, 3, 4] x) => (y) <float[4] c = {1, 1, 2, 3}> { y = Resize <mode = "linear"> (x, "", c) })");
}

TEST_F(ResizeTargetFoldingTest, FollowsSizesThroughFloats) {
  ExpectRewrite(
      R"(
    g (float[1, 2, H, W] x) => (y) <float[4] c = {1, 1, 2, 2}> {
      s = Shape (x) f = Cast <to = 1> (s) m = Mul (f, c) t = Cast <to = 7> (m) y = Resize (x, "", "", t)
    })",
      R"(g (float[1, 2, H, W] x) => (y) <float[4] c = {1, 1, 2, 2}> { y = Resize (x, "", c) })");
}

TEST_F(ResizeTargetFoldingTest, KeepsSizesThatAreNoExactMultiples) {
  ExpectUnchanged(Resized("[N, 2, H, W]", "Add (s, c)"));
  ExpectUnchanged(Resized("[N, 2, H, 3]", "Div (s, c)"));
}

TEST_F(ResizeTargetFoldingTest, KeepsAPolicyForTheAspectRatio) {
  ExpectUnchanged(
      Resized("[N, 2, 3, 4]", "Mul (s, c)", R"(<keep_aspect_ratio_policy = "not_larger">)"), 18);
}

}  // namespace
}  // namespace tenon::core::test
