#include "graph/onnx/model_stats.h"
#include "inference/engine/infer_shapes.h"
#include "runtime/checking/checked_pipeline.h"
#include "runtime/execution/kernel_evaluator.h"
#include "tests/support/models.h"
#include "transformers/checker/reproducer.h"
#include "transformers/rewriting/rewriter.h"

namespace tenon::core::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using Apply = std::function<Outcome(const Node&, Rewriter&)>;

// The report on a transformer that applies `apply` to the node that defines `t`; empty if it
// passes.
std::string Verdict(std::string_view text, const Apply& apply) {
  const auto model = Parse(text);
  const auto inference = Must(InferShapes(*model, KernelEvaluator()));
  const Node* target = &FindProducer(*model, "t");
  const Transformer suspect{.apply =
                                [&](const Node& node, Rewriter& rewriter) {
                                  return &node == target ? apply(node, rewriter)
                                                         : Decline("it is another node");
                                },
                            .name = "Suspect"};
  const PipelineReport report = Must(RunCheckedPipeline(
      *model, *inference, {.only = {"Suspect"}, .extra = {suspect}, .check = Check::kShapes}));
  EXPECT_FALSE(CheckFromScratch(*inference));
  if (report.violations.empty()) return "";
  EXPECT_EQ(report.violations.size(), 1);
  EXPECT_EQ(CanonicalText(*model), CanonicalText(*Parse(text)));
  return ToString(report.violations[0], true);
}

Apply ByInput(int index) {
  return [index](const Node& node, Rewriter& rewriter) {
    return rewriter.Replace(node.output(0), node.input(index));
  };
}

constexpr std::string_view kChain = "g (float[N] x) => (y) { t = Sin (x) u = Cos (t) y = Neg (u) }";

TEST(CheckerTest, RefutesAnotherTypeOrRank) {
  EXPECT_THAT(Verdict("g (float[N] x) => (t) { t = Cast <to = 7> (x) }", ByInput(0)),
              AllOf(HasSubstr("was    int64[N]"), HasSubstr("became float[N]")));
  EXPECT_THAT(Verdict("g (float[N] x, float[1, 1] z) => (t) { t = Add (x, z) }", ByInput(0)),
              HasSubstr("was    float[1, N]"));
}

TEST(CheckerTest, AReproducerHoldsOnlyTheRewriteAtTheWitnessSizes) {
  const auto model = Parse(R"(g (float[N] x) => (y) <int64[1] a = {0}, int64[1] b = {1024}> {
    s = Sin (x) t = Slice (s, a, b) y = Cos (t) })");
  const auto inference = Must(InferShapes(*model, KernelEvaluator()));
  const Transformer dropping{.roots = {"Slice"}, .apply = ByInput(0), .name = "Dropping"};
  const PipelineReport report = Must(RunCheckedPipeline(*model, *inference, {.extra = {dropping}}));
  const Reproducer& reproducer = *report.violations.at(0).reproducer;
  EXPECT_EQ(CountModel(*reproducer.before).ops, (std::map<std::string, int>{{"Slice", 1}}));
  ASSERT_EQ(reproducer.inputs.size(), 1);
  EXPECT_THAT(std::get<Tensor>(reproducer.inputs[0].datum).dim(0), testing::Gt(1024));
}

TEST(CheckerTest, SamplesAroundTheConstantsInAShape) {
  EXPECT_THAT(Verdict("g (float[N] x) => (t) <int64[1] a = {0}, int64[1] b = {1000000}> { t = "
                      "Slice (x, a, b) }",
                      ByInput(0)),
              HasSubstr("(at N = 1000001: [1000000] against [1000001])"));
}

TEST(CheckerTest, RefutesOtherContents) {
  EXPECT_THAT(Verdict("g (float[N] x) => (t) { s = Shape (x) t = Add (s, s) }", ByInput(0)),
              AllOf(HasSubstr("was    int64[1] {2 * N}"), HasSubstr("became int64[1] {N}")));
}

TEST(CheckerTest, AcceptsExpressionsThatAgreeWhereverTheBranchSucceeds) {
  EXPECT_EQ(Verdict(R"(
    g (bool c, float[N, 2] a, float[M, 2] b) => (y) <int64[4] pads = {1, 0, 0, 0}> {
      p = Pad (a, pads) q = Pad (b, pads)
      y = If (c) <then_branch = yes () => (t) { t = Concat <axis = 1> (p, q) }, else_branch = no () => (a) {}>
    })",
                    [](const Node& node, Rewriter& rewriter) {
                      return rewriter.Replace(
                          node.output(0), rewriter.Make("Concat", {node.input(1), node.input(0)},
                                                        node.op().attributes()));
                    }),
            "");
}

TEST(CheckerTest, UndoesJustTheRewriteThatLosesPrecision) {
  EXPECT_THAT(Verdict("g (float[N] x, float[] any) => (t) { t = Neg (x) }",
                      [](const Node& node, Rewriter& rewriter) {
                        return rewriter.Replace(node.output(0), node.graph().inputs()[1]);
                      }),
              HasSubstr("Suspect made shape inference less precise, and that rewrite was undone"));
}

TEST(CheckerTest, NamesANodeThatCanNoLongerSucceed) {
  EXPECT_THAT(Verdict("g (float[5] x, int64[1] a, int64[1] b, float[4] w) => (y) { t = Slice (x, "
                      "a, b) y = Div (t, w) }",
                      ByInput(0)),
              HasSubstr("it caused or exposed a contradiction at main/Div 'y'"));
}

TEST(CheckerTest, IgnoresAContradictionInABranchThatIsNeverTaken) {
  EXPECT_EQ(Verdict(R"(
    g (float[3] x, int64[1] a, int64[1] b, float[4] w) => (y) <bool never = {0}> {
      t = Slice (x, a, b)
      y = If (never) <then_branch = yes () => (p) { p = Add (t, w) }, else_branch = no () => (t) {}>
    })",
                    ByInput(0)),
            "");
}

TEST(CheckerTest, RefutesABrokenStructure) {
  EXPECT_THAT(Verdict(kChain,
                      [](const Node& node, Rewriter& rewriter) {
                        return rewriter.Replace(node.output(0), node.next()->output(0));
                      }),
              HasSubstr("main/Cos 'u' reads 'u', which is not defined until later"));
  EXPECT_THAT(
      Verdict(kChain, [](const Node& node, Rewriter& rewriter) { return rewriter.Erase(node); }),
      HasSubstr("main/Cos 'u' reads 't', which has been removed"));
  EXPECT_THAT(Verdict(kChain,
                      [](const Node& node, Rewriter& rewriter) {
                        return rewriter.Replace(node.output(0),
                                                rewriter.Make("Gelu", {node.input(0)}));
                      }),
              HasSubstr("the new Gelu: opset 18 has no such operator"));
}

TEST(CheckerTest, ContainsATransformerThatMisbehaves) {
  EXPECT_THAT(
      Verdict(kChain, [](const Node&, Rewriter&) -> Outcome { throw std::runtime_error("oops"); }),
      HasSubstr("it threw an exception: oops"));
  EXPECT_THAT(Verdict(kChain,
                      [](const Node& node, Rewriter& rewriter) {
                        rewriter.Make("Neg", {node.input(0)});
                        return Decline("it thought better of it");
                      }),
              HasSubstr("it edited the graph and then declined"));
}

}  // namespace
}  // namespace tenon::core::test
