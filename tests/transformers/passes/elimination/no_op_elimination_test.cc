#include "tests/support/transformer_fixture.h"

namespace tenon::core::test {
namespace {

class NoOpEliminationTest : public TransformerTest {
 protected:
  NoOpEliminationTest() : TransformerTest({"NoOpElimination"}) {}
};

std::string Applying(std::string_view node) {
  return absl::StrCat(R"(
    g (float[N, 2] x) => (y)
    <int64[2] ones = {1, 1}, int64[2] all = {0, 1}, int64[4] zeros = {0, 0, 0, 0}, int64[2] rows = {-1, 2}> {
      t = )",
                      node, " y = Neg (t) }");
}

TEST_F(NoOpEliminationTest, RemovesWhatChangesNothing) {
  for (const char* node :
       {"Cast <to = 1> (x)", "CastLike (x, x)", "Concat <axis = 0> (x)", "Expand (x, ones)",
        "Flatten <axis = 1> (x)", "Gather <axis = 1> (x, all)", "Max (x)", "Pad (x, zeros)",
        "Reshape (x, rows)", "Split <num_outputs = 1> (x)", "Tile (x, ones)",
        "Transpose <perm = [0, 1]> (x)", "Dropout (x)"}) {
    SCOPED_TRACE(node);
    ExpectRewrite(Applying(node), "g (float[N, 2] x) => (y) { y = Neg (x) }");
  }
}

TEST_F(NoOpEliminationTest, RemovesWhatTouchesOnlyUnitAxes) {
  for (const char* node : {"Transpose (x)", "ReduceMax <axes = [0, 2]> (x)"}) {
    ExpectRewrite(absl::StrCat("g (float[1, N, 1] x) => (y) { t = ", node, " y = Neg (t) }"),
                  "g (float[1, N, 1] x) => (y) { y = Neg (x) }", 13);
  }
}

TEST_F(NoOpEliminationTest, KeepsWhatChangesTheTypeOrTheShape) {
  for (const char* node : {"Cast <to = 11> (x)", "Concat <axis = 0> (x, x)",
                           "Flatten <axis = 0> (x)", "Gather (x, all)", "ReduceMax (x)"}) {
    SCOPED_TRACE(node);
    ExpectUnchanged(Applying(node));
  }
}

TEST_F(NoOpEliminationTest, KeepsWhatMovesElementsWithinOneShape) {
  ExpectUnchanged("g (float[N, N] x) => (y) { y = Transpose (x) }");
  ExpectUnchanged("g (float[3] x) => (y) <int64[2] pads = {1, -1}> { y = Pad (x, pads) }");
  ExpectUnchanged("g (float[2] x) => (y) <int64[2] i = {1, 0}> { y = Gather (x, i) }");
}

TEST_F(NoOpEliminationTest, KeepsADropoutThatMayTrainAndTheMaskOfOneThatDoesNot) {
  SkipRunning();
  ExpectUnchanged("g (float[N] x, float r, bool train) => (y) { y = Dropout (x, r, train) }");
  ExpectUnchanged("g (float[N] x) => (y, mask) { y, mask = Dropout (x) }");
  ExpectRewrite("g (float[N] x) => (y, mask) { t, mask = Dropout (x) y = Neg (t) }",
                "g (float[N] x) => (y, mask) { t, mask = Dropout (x) y = Neg (x) }");
}

TEST_F(NoOpEliminationTest, LetsALoopKeepAConstantThatItNowPassesOn) {
  const auto graph = [](std::string_view result) {
    return absl::StrCat(R"(g (int64 n) => (y, masks) <float c = {0.3}> {
      y, masks = Loop (n, "", c) <body = b (i, go, s) => (go, )",
                        result, ", mask) { t, mask = Dropout (s) }> }");
  };
  ExpectRewrite(graph("t"), graph("s"), 13);
}

}  // namespace
}  // namespace tenon::core::test
