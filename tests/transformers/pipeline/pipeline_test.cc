
#include "absl/strings/substitute.h"
#include "graph/onnx/model_stats.h"
#include "inference/engine/infer_shapes.h"
#include "runtime/checking/checked_pipeline.h"
#include "runtime/execution/kernel_evaluator.h"
#include "tests/support/transformer_fixture.h"
#include "transformers/pipeline/passes.h"
#include "transformers/rewriting/rewriter.h"

namespace tenon::core::test {
namespace {

constexpr std::string_view kMixed = R"(
  g (bool c, int64 n, float[N, 2] x) => (y)
  <int64[1] zero = {0}, int64[1] far = {9223372036854775807}, float[2] k = {1.5, 2}> {
    dead = Sin (x)
    same = Identity (x)
    minus = Neg (k)
    y = If (c) <
      then_branch = yes () => (p) {
        p = Loop (n, "", same) <body = b (int64 i, bool go, v) => (on, next) {
          on = Identity (go)
          whole = Slice (v, zero, far)
          square = Mul (minus, minus)
          row = Add (x, square)
          next = Concat <axis = 0> (whole, row)
        }>
      },
      else_branch = no () => (q) { q = Slice (same, zero, far) }>
  })";

struct Optimized {
  std::unique_ptr<Model> model;
  PipelineReport report;
};

StatusOr<Optimized> Optimize(std::string_view text, const PipelineOptions& options) {
  Optimized result{Parse(text)};
  const auto inference = Must(InferShapes(*result.model, KernelEvaluator()));
  ASSIGN_OR_RETURN(result.report, RunCheckedPipeline(*result.model, *inference, options));
  return result;
}

// Builds each Sin, Concat or Slice anew, for as long as `limit` lasts.
Transformer Rebuilding(const std::shared_ptr<int>& limit) {
  return {.roots = {"Sin", "Concat", "Slice"},
          .apply =
              [limit](const Node& node, Rewriter& rewriter) {
                if ((*limit)-- <= 0) return Decline("it has done enough");
                return rewriter.Replace(
                    node.output(0),
                    rewriter.Make(node.op().type(), node.inputs(), node.op().attributes()));
              },
          .name = "Rebuilding"};
}

TEST(PipelineTest, RollingBackEveryRewriteLeavesGraphAndFactsUnchanged) {
  const auto model = Parse(kMixed);
  const auto inference = Must(InferShapes(*model, KernelEvaluator()));
  std::map<std::string, int> rewrites;
  for (const Pass& pass : BuiltinPasses())
    rewrites[pass.transformer.name] = ExpectRollbacksRestore(*model, *inference, pass.transformer);
  EXPECT_EQ(rewrites["DeadCodeElimination"], 1);
  EXPECT_EQ(rewrites["IdentityElimination"], 2);
  EXPECT_EQ(rewrites["SliceElimination"], 2);
  EXPECT_EQ(rewrites["ConstantFolding"], 3);
  EXPECT_EQ(ExpectRollbacksRestore(*model, *inference, Rebuilding(std::make_shared<int>(100))), 3);

  // A wrong rewrite, which changes facts all the way out of the loop and the branch.
  const Transformer wrong{
      .roots = {"Concat"},
      .apply = [](const Node& node,
                  Rewriter& rewriter) { return rewriter.Replace(node.output(0), node.input(0)); },
      .name = "Wrong"};
  EXPECT_EQ(ExpectRollbacksRestore(*model, *inference, wrong), 1);
  EXPECT_EQ(CanonicalText(*model), CanonicalText(*Parse(kMixed)));
}

// The nodes that are re-inferred when the rank of `r`, in the middle of a chain, becomes known.
int64_t CostOfALocalRewrite(int nodes) {
  std::string text = "g (float[N] v0, float[] any) => (y) {";
  for (int i = 0; i < nodes; ++i) {
    absl::SubstituteAndAppend(
        &text,
        i == nodes / 2
            ? " r = Mul (v$0, any) a = Abs (r) s = ReduceSum <keepdims = 0> (a) v$1 = Add (v$0, s)"
            : " v$1 = Neg (v$0)",
        i, i + 1);
  }
  const Transformer sharpening{.roots = {"Mul"},
                               .apply =
                                   [](const Node& node, Rewriter& rewriter) {
                                     return rewriter.Replace(node.output(0),
                                                             rewriter.Make("Cos", {node.input(0)}));
                                   },
                               .name = "Sharpening"};
  const PassReport pass =
      Must(Optimize(absl::StrCat(text, " y = Neg (v", nodes, ") }"),
                    {.only = {"Sharpening"}, .extra = {sharpening}, .check = Check::kShapes}))
          .report.passes[0];
  EXPECT_EQ(pass.rewrites, 1);
  return pass.nodes_reinferred;
}

TEST(PipelineTest, ALocalRewriteCostsTheSameInAGraphOfAnySize) {
  // The new node when it is made and when it takes the old one's place, then Abs and ReduceSum.
  EXPECT_EQ(CostOfALocalRewrite(1'000), 4);
  EXPECT_EQ(CostOfALocalRewrite(100'000), 4);
}

TEST(PipelineTest, LevelsAndNamesSelectTransformers) {
  const auto slices = [](const PipelineOptions& options) {
    return CountModel(*Must(Optimize(kMixed, options)).model).ops["Slice"];
  };
  EXPECT_EQ(slices({.level = Level::kDisabled}), 2);
  EXPECT_EQ(slices({.level = Level::kBasic, .check = Check::kFull, .fail_on_violation = true}), 0);
  EXPECT_EQ(slices({.disabled = {"SliceElimination"}}), 2);
  EXPECT_EQ(slices({.only = {"IdentityElimination"}}), 2);
  EXPECT_THAT(Optimize(kMixed, {.disabled = {"SliceElimnation"}}),
              FailsWith("did you mean 'SliceElimination'?"));
}

TEST(PipelineTest, OnlyLevelAllMayGoBeyondTheModelsOpset) {
  const auto violations = [](std::string_view op, Level level) {
    const Transformer making{.roots = {"Sin"},
                             .apply =
                                 [op](const Node& node, Rewriter& rewriter) {
                                   return rewriter.Replace(node.output(0),
                                                           rewriter.Make(op, {node.input(0)}));
                                 },
                             .name = "Making"};
    std::string problems;
    for (const Violation& violation :
         Must(Optimize(
                  "g (float[N] x) => (y) { y = Sin (x) }",
                  {.level = level, .only = {"Making"}, .extra = {making}, .check = Check::kShapes}))
             .report.violations) {
      EXPECT_TRUE(violation.refutes());
      problems += violation.problem;
    }
    return problems;
  };
  EXPECT_THAT(violations("tenon.Conv", Level::kExtended), testing::HasSubstr("only for level all"));
  EXPECT_THAT(violations("tenon.Nonesuch", Level::kAll), testing::HasSubstr("no such operator"));
  EXPECT_THAT(violations("Gelu", Level::kExtended), testing::HasSubstr("opset 18 has no such"));
  EXPECT_EQ(violations("Gelu", Level::kAll), "");
}

TEST(PipelineTest, BringsAnUnusedNodeOnlyToATransformerThatAsks) {
  int visits = 0;
  Transformer counting{.roots = {"Sin"},
                       .apply =
                           [&](const Node&, Rewriter&) {
                             ++visits;
                             return Decline("it only counts");
                           },
                       .name = "Counting"};
  Must(Optimize(kMixed, {.only = {"Counting"}, .extra = {counting}}));
  EXPECT_EQ(visits, 0);
  counting.takes_unused = true;
  Must(Optimize(kMixed, {.only = {"Counting"}, .extra = {counting}}));
  EXPECT_EQ(visits, 1);
}

TEST(PipelineTest, StopsATransformerThatNeverEnds) {
  const Optimized result = Must(Optimize(
      kMixed, {.only = {"Rebuilding"}, .extra = {Rebuilding(std::make_shared<int>(INT32_MAX))}}));
  ASSERT_EQ(result.report.violations.size(), 1);
  EXPECT_EQ(result.report.violations[0].problem, "its rewrites do not reach a fixed point");
  EXPECT_EQ(CanonicalText(*result.model), CanonicalText(*Parse(kMixed)));
}

}  // namespace
}  // namespace tenon::core::test
