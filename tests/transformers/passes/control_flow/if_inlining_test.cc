#include "tests/support/transformer_fixture.h"

namespace tenon::core::test {
namespace {

class IfInliningTest : public TransformerTest {
 protected:
  IfInliningTest() : TransformerTest({"IfInlining"}) {}
};

std::string SqueezingThen(std::string_view nodes) {
  return absl::StrCat(R"(
    g (float[N, 2, T] x) => (y) <int64[1] one = {1}, int64[1] last = {-1}> {
      length = Shape <start = 2> (x)
      single = Equal (length, one)
      t = If (single) <then_branch = yes () => (p) { p = Squeeze (x, last) }, else_branch = no () => (x) {}>
    )",
                      nodes, "}");
}

TEST_F(IfInliningTest, TakesTheBranchThatTheShapeDecides) {
  ExpectRewrite(R"(
    g (float[N, 5] x) => (y) <int64[1] one = {1}> {
      width = Shape <start = 1> (x)
      single = Equal (width, one)
      [choice] y = If (single) <
        then_branch = yes () => (p) { p = Neg (x) },
        else_branch = no () => (q) { [wave] t = Sin (x) q = Abs (t) }>
    })",
                R"(
    g (float[N, 5] x) => (y) <int64[1] one = {1}> {
      width = Shape <start = 1> (x)
      single = Equal (width, one)
      t = Sin (x)
      y = Abs (t)
    })");
}

TEST_F(IfInliningTest, TakesTheOnlyBranchThatCanSucceed) {
  ExpectRewrite(R"(
    g (bool c, float[N, 5] x) => (y) <int64[1] one = {1}> {
      y = If (c) <then_branch = yes () => (p) { p = Squeeze (x, one) }, else_branch = no () => (q) { q = Neg (x) }>
    })",
                "g (bool c, float[N, 5] x) => (y) { y = Neg (x) }");
}

TEST_F(IfInliningTest, CarriesAlongAnIfThatHasAFailingBranch) {
  ExpectRewrite(R"(
    g (bool c, float[N, 5] x) => (y) <bool yes = {1}, int64[1] one = {1}> {
      y = If (yes) <
        then_branch = a () => (r) {
          r = If (c) <then_branch = b () => (p) { p = Squeeze (x, one) }, else_branch = d () => (q) { q = Neg (x) }>
        },
        else_branch = e () => (x) {}>
    })",
                "g (bool c, float[N, 5] x) => (y) { y = Neg (x) }");
}

TEST_F(IfInliningTest, TakesTheOnlyBranchThatWhatFollowsCanWorkWith) {
  ExpectRewrite(SqueezingThen("y = Gemm <transB = 1> (t, t)"), R"(
    g (float[N, 2, T] x) => (y) <int64[1] one = {1}, int64[1] last = {-1}> {
      length = Shape <start = 2> (x)
      single = Equal (length, one)
      t = Squeeze (x, last)
      y = Gemm <transB = 1> (t, t)
    })");
}

TEST_F(IfInliningTest, KeepsBranchesOfTwoRanksThatBothWork) {
  ExpectUnchanged(SqueezingThen("y = Neg (t)"));
  ExpectUnchanged(SqueezingThen(R"(
    y = If (single) <then_branch = a () => (m) { m = Gemm <transB = 1> (t, t) }, else_branch = b () => (t) {}>)"));
}

TEST_F(IfInliningTest, KeepsAChoiceThatDependsOnTheInputs) {
  ExpectUnchanged(R"(
    g (float[N] x) => (y) <int64[1] one = {1}> {
      n = Shape (x)
      single = Equal (n, one)
      y = If (single) <then_branch = yes () => (p) { p = Neg (x) }, else_branch = no () => (q) { q = Sin (x) }>
    })");
}

TEST_F(IfInliningTest, TakesEitherOfTwoBranchesThatAreAlike) {
  const auto choice = [](std::string_view otherwise) {
    return absl::StrCat(R"(g (float[N] x, bool c) => (y) {
      y = If (c) <then_branch = a () => (q) { p = Sin (x) q = Sub (p, x) },
                  else_branch = b () => (s) { r = Sin (x) s = )",
                        otherwise, " }> }");
  };
  ExpectRewrite(choice("Sub (r, x)"),
                "g (float[N] x, bool c) => (y) { p = Sin (x) y = Sub (p, x) }");
  ExpectUnchanged(choice("Sub (x, r)"));
}

}  // namespace
}  // namespace tenon::core::test
