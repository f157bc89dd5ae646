#include "tests/support/transformer_fixture.h"

namespace tenon::core::test {
namespace {

class ConstantReassociationTest : public TransformerTest {
 protected:
  ConstantReassociationTest() : TransformerTest({"ConstantReassociation", "DeadCodeElimination"}) {}
};

std::string Chain(std::string_view constants, std::string_view nodes) {
  return absl::StrCat("g (float[N, 2] x) => (y) <", constants, "> { ", nodes, " }");
}

TEST_F(ConstantReassociationTest, MergesFactors) {
  constexpr std::string_view kConstants = "float a = {3}, float[2] b = {6, 12}";
  ExpectRewrite(Chain(kConstants, "t = Mul (a, x) y = Mul (t, b)"),
                Chain("float[2] c = {18, 36}", "y = Mul (x, c)"));
  ExpectRewrite(Chain(kConstants, "t = Div (x, b) y = Mul (t, a)"),
                Chain("float[2] c = {2, 4}", "y = Div (x, c)"));
}

TEST_F(ConstantReassociationTest, MergesTerms) {
  constexpr std::string_view kConstants = "float a = {3}, float b = {5}";
  ExpectRewrite(Chain(kConstants, "t = Add (x, a) y = Sub (t, b)"),
                Chain("float c = {-2}", "y = Add (x, c)"));
  ExpectRewrite(Chain(kConstants, "t = Sub (x, a) y = Sub (t, b)"),
                Chain("float c = {8}", "y = Sub (x, c)"));
}

TEST_F(ConstantReassociationTest, MergesIntegersButForADivision) {
  const std::string head = "g (int32[N] x) => (y) <int32 a = {3}, int32 b = {6}> ";
  ExpectRewrite(head + "{ t = Mul (x, a) y = Mul (t, b) }",
                "g (int32[N] x) => (y) <int32 c = {18}> { y = Mul (x, c) }");
  ExpectUnchanged(head + "{ t = Div (x, a) y = Mul (t, b) }");
}

TEST_F(ConstantReassociationTest, RegroupsInFrontOfAStepOnlyWhereThatIsExact) {
  constexpr std::string_view kNodes = "t = Mul (x, a) u = Mul (t, b) y = Floor (u)";
  ExpectUnchanged(Chain("float a = {0.1}, float b = {10}", kNodes));
  ExpectRewrite(Chain("float a = {0.5}, float b = {10}", kNodes),
                Chain("float c = {5}", "u = Mul (x, c) y = Floor (u)"));
}

TEST_F(ConstantReassociationTest, KeepsConstantsThatAreThereForTheirRange) {
  ExpectUnchanged(Chain("float a = {12582912}", "t = Add (x, a) y = Sub (t, a)"));
  ExpectUnchanged(Chain("float a = {1}, float b = {1e-10}", "t = Sub (x, a) y = Add (t, b)"));
  ExpectUnchanged(Chain("float a = {1e-30}", "t = Mul (x, a) y = Mul (t, a)"));
}

TEST_F(ConstantReassociationTest, KeepsWhatIsNoChainOfOneKind) {
  ExpectUnchanged(Chain("float a = {3}", "t = Add (x, a) y = Mul (t, a)"));
  ExpectUnchanged(Chain("float a = {3}", "t = Div (a, x) y = Mul (t, a)"));
  ExpectUnchanged(
      Chain("float[2] a = {3, 4}, float[2, 1, 1] b = {5, 6}", "t = Mul (x, a) y = Mul (t, b)"));
}

TEST_F(ConstantReassociationTest, MergesTheFactorsOfQueriesAndKeys) {
  const std::string head = "g (float[N, 2] q, float[2, N] k) => (y) ";
  const std::string nodes = "{ a = Mul (q, c) b = Mul (k, c) y = MatMul (a, b) }";
  ExpectRewrite(head + "<float c = {3}> " + nodes,
                head + "<float c = {9}> { a = Mul (q, c) y = MatMul (a, k) }");
  ExpectUnchanged(head + "<float[1, 1, 1] c = {3}> " + nodes);
}

}  // namespace
}  // namespace tenon::core::test
