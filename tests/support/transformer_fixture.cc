#include "tests/support/transformer_fixture.h"

#include "inference/annotation.h"
#include "runtime/kernel_evaluator.h"
#include "tests/support/running.h"
#include "transformers/passes/passes.h"
#include "transformers/rewriter.h"

namespace tenon::core::test {
namespace {

constexpr int kRuns = 12;

void ExpectFreshFacts(const Inference& inference) {
  const std::optional<Violation> violation = CheckFromScratch(inference);
  EXPECT_EQ(violation ? ToString(*violation, false) : "", "");
}

void ExpectSameResults(std::unique_ptr<Model> original, const std::string& transformed) {
  const auto before = Must(Session::Create(std::move(original), CheckedOptions(Level::kDisabled)));
  const auto after =
      Must(Session::Create(Must(ParseModelBytes(transformed)), CheckedOptions(Level::kDisabled)));
  Random random(1);
  int compared = 0;
  for (int run = 0; run < kRuns; ++run) {
    const auto inputs = RandomInputs(before->inference(), random);
    if (!inputs) break;
    const StatusOr<std::vector<NamedDatum>> expected = before->Run(*inputs);
    EXPECT_FALSE(absl::IsInternal(expected.status())) << expected.status();
    if (!expected.ok()) continue;
    ++compared;
    const std::vector<NamedDatum> actual = Must(after->Run(*inputs));
    for (size_t i = 0; i < actual.size(); ++i) {
      EXPECT_EQ(actual[i].name, (*expected)[i].name);
      EXPECT_TRUE(IsClose(actual[i].datum, (*expected)[i].datum)) << actual[i].name;
    }
  }
  EXPECT_GT(compared, 0) << "the original ran on no random input";
}

}  // namespace

int ExpectRollbacksRestore(Model& model, Inference& inference, const Transformer& transformer) {
  const std::string saved = Must(ModelToBytes(model, Annotated(inference)));
  const std::string outline = Outline(model);
  const Checker checker(inference, CheckMode::kTouched);
  Transaction transaction(model, inference);
  std::vector<const Node*> nodes;
  ForEachNode(model.graph(), [&](const Node& node) { nodes.push_back(&node); });
  int rewrites = 0;
  for (const Node* node : nodes) {
    if (!IsCandidate(*node, transformer, inference)) continue;
    Rewriter rewriter(transaction, *node);
    if (!transformer.apply(*node, rewriter).rewrote) continue;
    ++rewrites;
    (void)checker.Settle(transaction);
    transaction.Rollback();
    SCOPED_TRACE(Path(*node));
    EXPECT_EQ(Outline(model), outline);
    EXPECT_TRUE(Must(ModelToBytes(model, Annotated(inference))) == saved);
    ExpectFreshFacts(inference);
  }
  return rewrites;
}

std::unique_ptr<Model> TransformerTest::Transform(std::string_view text, int opset) const {
  std::unique_ptr<Model> model = Parse(text, opset);
  const std::unique_ptr<Inference> inference = Must(InferShapes(*model, KernelEvaluator()));
  for (const Pass& pass : BuiltinPasses()) {
    if (std::ranges::count(names_, pass.transformer.name) > 0)
      ExpectRollbacksRestore(*model, *inference, pass.transformer);
  }
  Must(RunPipeline(*model, *inference,
                   {.only = names_, .fail_on_violation = true, .after_rewrite = ExpectFreshFacts}));
  const std::string saved = Must(ModelToBytes(*model, Annotated(*inference)));
  EXPECT_THAT(ParseModelBytes(saved), IsOk());
  if (runs_) ExpectSameResults(Parse(text, opset), saved);
  return model;
}

void TransformerTest::ExpectRewrite(std::string_view before, std::string_view after,
                                    int opset) const {
  const std::string expected = Outline(*Parse(after, opset));
  ASSERT_NE(Outline(*Parse(before, opset)), expected) << "the two graphs are the same";
  EXPECT_EQ(Outline(*Transform(before, opset)), expected);
}

void TransformerTest::ExpectUnchanged(std::string_view text, int opset) const {
  EXPECT_EQ(Outline(*Transform(text, opset)), Outline(*Parse(text, opset)));
}

}  // namespace tenon::core::test
