#include "transformers/matching/pattern.h"

#include "inference/engine/infer_shapes.h"
#include "runtime/execution/kernel_evaluator.h"
#include "tests/support/models.h"

namespace tenon::core::test {
namespace {

// The name that `part` is bound to where `pattern` matches the node that gives y.
std::string Bound(const Pattern& pattern, const Pattern& part, std::string_view nodes) {
  const auto model = Parse(
      absl::StrCat("g (float[2, 2] a, float[2, 2] b) => (y) <float two = {2}> {", nodes, "}"));
  const auto inference = Must(InferShapes(*model, KernelEvaluator()));
  Transaction transaction(*model, *inference);
  const Node& root = *model->graph().result(0)->producer();
  const std::optional<Match> match = pattern.MatchAt(root, Rewriter(transaction, root));
  if (!match) return "no match";
  return (*match)[part] ? (*match)[part]->name() : "unbound";
}

TEST(PatternTest, APredicateChoosesAmongTheOperandsOfACommutativeOperator) {
  const Pattern x;
  const Pattern scaled = Call("Mul", {x, AnyNumber()});
  EXPECT_EQ(Bound(scaled, x, "y = Mul (two, a)"), "a");
  EXPECT_EQ(Bound(scaled, x, "y = Mul (a, b)"), "no match");
  EXPECT_EQ(Bound(Call("Div", {x, AnyNumber()}), x, "y = Div (two, a)"), "no match");
}

TEST(PatternTest, AnAbsentAttributeHasItsDefault) {
  const Pattern x;
  const Pattern plain = Call("Gemm", {x, {}}).WithInt("transA", 0);
  EXPECT_EQ(Bound(plain, x, "y = Gemm (a, b)"), "a");
  EXPECT_EQ(Bound(plain, x, "y = Gemm <transA = 1> (a, b)"), "no match");
}

TEST(PatternTest, FurtherInputsMustBeAllowed) {
  const Pattern x;
  EXPECT_EQ(Bound(Call("Clip", {x}), x, "y = Clip (a, two)"), "no match");
  EXPECT_EQ(Bound(Call("Clip", {x}), x, R"(y = Clip (a, ""))"), "a");
  EXPECT_EQ(Bound(Call("Clip", {x}).WithMoreInputs(), x, "y = Clip (a, two)"), "a");
}

TEST(PatternTest, OnlyASharedNodeMayHaveOtherReaders) {
  const Pattern x;
  constexpr std::string_view kNodes = "r = Relu (a)  other = Abs (r)  y = Neg (r)";
  EXPECT_EQ(Bound(Call("Neg", {Call("Relu", {x})}), x, kNodes), "no match");
  EXPECT_EQ(Bound(Call("Neg", {Call("Relu", {x}).Shared()}), x, kNodes), "a");
}

TEST(PatternTest, AnInputMayBeOmittedOnlyWhereThatIsAllowed) {
  const Pattern addend = Pattern().OrOmitted();
  EXPECT_EQ(Bound(Call("Gemm", {{}, {}, addend}), addend, "y = Gemm (a, b)"), "unbound");
  EXPECT_EQ(Bound(Call("Gemm", {{}, {}, addend}), addend, "y = Gemm (a, a, b)"), "b");
  EXPECT_EQ(Bound(Call("Gemm", {{}, {}, {}}), addend, "y = Gemm (a, b)"), "no match");
}

}  // namespace

}  // namespace tenon::core::test
