#include "tests/support/transformer_fixture.h"

namespace tenon::core::test {
namespace {

class LoopUnrollingTest : public TransformerTest {
 protected:
  LoopUnrollingTest()
      : TransformerTest({"LoopUnrolling", "IdentityElimination", "DeadCodeElimination"}) {}
};

std::string Repeated(int trips, std::string_view nodes) {
  return absl::StrCat("g (float[N] x, bool c) => (y) <int64 n = {", trips, R"(}, bool go = {1}> {
    y = Loop (n, go, x) <body = step (int64 i, bool on, float[?] a) => (more, b) { )",
                      nodes, " }> }");
}

TEST_F(LoopUnrollingTest, WritesOutEachTrip) {
  ExpectRewrite(Repeated(3, "more = Identity (on) b = Sin (a)"),
                "g (float[N] x, bool c) => (y) { a = Sin (x) b = Sin (a) y = Sin (b) }");
}

TEST_F(LoopUnrollingTest, StacksAScanOutputAndCountsTheTrips) {
  ExpectRewrite(R"(
    g (int64[N] x) => (y) <int64 n = {2}> {
      y = Loop (n, "") <body = step (int64 i, bool on) => (more, b) { more = Identity (on) b = Add (x, i) }>
    })",
                R"(
    g (int64[N] x) => (y) <int64 i = {0}, int64 j = {1}, int64[1] p = {0}, int64[1] q = {0}> {
      a = Add (x, i) u = Unsqueeze (a, p) b = Add (x, j) v = Unsqueeze (b, q) y = Concat <axis = 0> (u, v)
    })");
}

TEST_F(LoopUnrollingTest, NeedsNoConditionForOneTripOrNone) {
  ExpectRewrite(Repeated(1, "more = Not (c) b = Sin (a)"),
                "g (float[N] x, bool c) => (y) { y = Sin (x) }");
  ExpectRewrite(Repeated(0, "more = Not (c) b = Sin (a)"), "g (float[N] x, bool c) => (x) { }");
}

TEST_F(LoopUnrollingTest, KeepsALoopThatMayEndEarlyOrIsLong) {
  ExpectUnchanged(Repeated(3, "more = Not (c) b = Sin (a)"));
  ExpectUnchanged(Repeated(100, "more = And (on, go) b = Sin (a)"));
}

TEST_F(LoopUnrollingTest, KeepsTheRoundingOfFloat16BetweenTrips) {
  ExpectUnchanged(R"(
    g (float16[N] x) => (y) <int64 n = {2}> {
      y = Loop (n, "", x) <body = step (int64 i, bool on, float16[?] a) => (on, b) { b = Sin (a) }>
    })");
}

TEST_F(LoopUnrollingTest, KeepsALoopThatAppendsToAnEmptyTensor) {
  ExpectUnchanged(R"(
    g (float[N, 2] x) => (y) <int64 n = {1}, float[0, 0] none = {}> {
      y = Loop (n, "", none) <body = step (int64 i, bool on, a) => (on, b) {
        b = Concat <axis = 0> (a, x) }>
    })");
}

TEST_F(LoopUnrollingTest, KeepsDrawsThatMustDiffer) {
  SkipRunning();
  ExpectUnchanged(
      Repeated(2, "more = And (on, go) r = RandomUniformLike <seed = 1.0> (a) b = Add (a, r)"));
}

}  // namespace
}  // namespace tenon::core::test
