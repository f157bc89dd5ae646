#include "tests/support/transformer_fixture.h"

namespace tenon::core::test {
namespace {

class SliceEliminationTest : public TransformerTest {
 protected:
  SliceEliminationTest() : TransformerTest({"SliceElimination"}) {}

  static std::string Slicing(std::string_view dims, int64_t start, int64_t end, int64_t step) {
    return absl::StrCat("g (float[", dims, "] x) => (y) <int64[1] a = {", start,
                        "}, int64[1] b = {", end, "}, int64[1] axis = {0}, int64[1] step = {", step,
                        "}> { t = Slice (x, a, b, axis, step) y = Neg (t) }");
  }
};

constexpr std::string_view kNegation = "g (float[N] x) => (y) { y = Neg (x) }";

TEST_F(SliceEliminationTest, RemovesASliceThatKeepsEverything) {
  ExpectRewrite(Slicing("N", 0, INT64_MAX, 1), kNegation);
  ExpectRewrite(Slicing("4, N", -4, 9, 1), kNegation);
  ExpectRewrite(Slicing("1, N", -1, INT64_MIN, -1), kNegation);
}

TEST_F(SliceEliminationTest, RemovesASliceUpToTheComputedLength) {
  ExpectRewrite(
      "g (float[N] x) => (y) <int64[1] a = {0}> { n = Shape (x) t = Slice (x, a, n) y = Neg (t) }",
      "g (float[N] x) => (y) { n = Shape (x) y = Neg (x) }");
}

TEST_F(SliceEliminationTest, NeedsNoRankToSeeASliceFromStartToEnd) {
  ExpectRewrite(Slicing("", 0, INT64_MAX, 1), kNegation);
}

TEST_F(SliceEliminationTest, ReadsTheAttributesOfOldOpsets) {
  ExpectRewrite("g (float[3] x) => (y) { t = Slice <starts = [0], ends = [3]> (x) y = Neg (t) }",
                kNegation, 9);
}

TEST_F(SliceEliminationTest, RedirectsCapturesAndResults) {
  ExpectRewrite(R"(
    g (bool c, float[N] x) => (y) <int64[1] a = {0}, int64[1] b = {9223372036854775807}> {
      t = Slice (x, a, b)
      y = If (c) <then_branch = yes () => (p) { p = Neg (t) }, else_branch = no () => (q) { q = Slice (t, a, b) }>
    })",
                R"(
    g (bool c, float[N] x) => (y) {
      y = If (c) <then_branch = yes () => (p) { p = Neg (x) }, else_branch = no () => (x) {}>
    })");
}

TEST_F(SliceEliminationTest, KeepsASliceThatEndsAtMinusOne) {
  ExpectUnchanged(Slicing("N", 0, -1, 1));
}
TEST_F(SliceEliminationTest, KeepsASliceThatOnlyLongInputsNotice) {
  ExpectUnchanged(Slicing("N", 0, 1024, 1));
}
TEST_F(SliceEliminationTest, KeepsAReversal) { ExpectUnchanged(Slicing("N", -1, INT64_MIN, -1)); }
TEST_F(SliceEliminationTest, KeepsAStride) { ExpectUnchanged(Slicing("N", 0, INT64_MAX, 2)); }

TEST_F(SliceEliminationTest, KeepsASliceWhoseEndCanBeOverridden) {
  ExpectUnchanged(
      "g (float[3] x, int64[1] b = {3}) => (y) <int64[1] a = {0}> { y = Slice (x, a, b) }");
}

// With no trip, y is [0, 0] while the If's length is not known, and would become [0, 3].
TEST_F(SliceEliminationTest, KeepsOneThatWouldChangeAnEmptyScanOutput) {
  const auto graph = [](std::string_view trips, std::string_view branch) {
    return absl::StrCat(R"(g (float[3] x, int64[1] axes, bool c, int64 any) => (y)
      <int64[1] start = {0}, int64[1] end = {9223372036854775807}, int64 two = {2}> {
      y = Loop ()",
                        trips, R"(, "") <body = b (i, go) => (go, t) {
        t = If (c) <then_branch = a () => )",
                        branch, R"(, else_branch = e () => (x) {}> }> })");
  };
  constexpr std::string_view kSlice = "(p) { p = Slice (x, start, end, axes) }";
  ExpectUnchanged(graph("any", kSlice));
  ExpectRewrite(graph("two", kSlice), graph("two", "(x) {}"));
}

TEST_F(SliceEliminationTest, KeepsTheNameOfAnOutputThatIsListedTwice) {
  ExpectRewrite(R"(g (float[3] x) => (y, y) <int64[1] start = {0}, int64[1] end = {3}> {
                     y = Slice (x, start, end) })",
                "g (float[3] x) => (x, x) {}");
}

}  // namespace
}  // namespace tenon::core::test
