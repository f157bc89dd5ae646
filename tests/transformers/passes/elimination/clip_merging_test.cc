#include "tests/support/transformer_fixture.h"

namespace tenon::core::test {
namespace {

class ClipMergingTest : public TransformerTest {
 protected:
  ClipMergingTest() : TransformerTest({"ClipMerging", "DeadCodeElimination"}) {}
};

TEST_F(ClipMergingTest, GivesAClipTheBoundOfARelu) {
  ExpectRewrite("g (float[N] x) => (y) <float low = {-0.5}> { t = Relu (x) y = Clip (t, low) }",
                "g (float[N] x) => (y) <float low = {0}> { y = Clip (x, low) }");
  ExpectRewrite("g (float[N] x) => (y) { t = Clip <max = 0.5> (x) y = Relu (t) }",
                "g (float[N] x) => (y) { y = Clip <min = 0.0, max = 0.5> (x) }", 9);
}

TEST_F(ClipMergingTest, LetsTheOuterWinWhereTheyDoNotOverlap) {
  ExpectRewrite(
      R"(g (float[N] x) => (y) <float high = {-0.5}> { t = Relu (x) y = Clip (t, "", high) })",
      "g (float[N] x) => (y) <float b = {-0.5}> { y = Clip (x, b, b) }");
}

TEST_F(ClipMergingTest, KeepsABoundThatCanBeOverridden) {
  ExpectUnchanged("g (float[N] x, float low = {0.5}) => (y) { t = Relu (x) y = Clip (t, low) }");
}

TEST_F(ClipMergingTest, KeepsAnInfiniteBound) {
  ExpectRewrite(
      "g (float[N] x) => (y) <float low = {-1}, float high = {inf}> { t = Clip (x, low, high) y = "
      "Relu (t) }",
      "g (float[N] x) => (y) <float low = {0}, float high = {inf}> { y = Clip (x, low, high) }");
}

TEST_F(ClipMergingTest, MakesAClipOfAMinAndAMax) {
  for (const char* type : {"float", "double", "int64"}) {
    const std::string head =
        absl::StrCat("g (", type, "[N] x) => (y) <", type, " low = {-1}, ", type);
    ExpectRewrite(head + "[1] high = {2}> { t = Min (high, x) y = Max (t, low) }",
                  head + " high = {2}> { y = Clip (x, low, high) }");
  }
  ExpectRewrite("g (float[N] x) => (y) <float high = {6}> { t = Relu (x) y = Min (t, high) }",
                "g (float[N] x) => (y) { y = Clip <min = 0.0, max = 6.0> (x) }", 9);
}

TEST_F(ClipMergingTest, KeepsTheTighterOfTwoBoundsOnOneSide) {
  const std::string head = "g (float[N] x) => (y) <float a = {1}";
  ExpectRewrite(head + ", float b = {2}> { t = Min (x, a) y = Min (b, t) }",
                head + "> { y = Min (x, a) }");
  ExpectRewrite(head + ", float b = {0}> { t = Max (x, b) y = Max (t, a) }",
                head + "> { y = Max (x, a) }");
}

TEST_F(ClipMergingTest, KeepsAMinAndAMaxThatCrossOrBroadcast) {
  for (const char* bounds : {"float a = {1}, float b = {2}", "float a = {2}, float[1, 1] b = {1}",
                             "float a = {2}, float b = {nan}"}) {
    ExpectUnchanged(
        absl::StrCat("g (float[N] x) => (y) <", bounds, "> { t = Min (x, a) y = Max (t, b) }"));
  }
}

}  // namespace
}  // namespace tenon::core::test
