#include "inference/engine/infer_shapes.h"
#include "runtime/checking/checked_pipeline.h"
#include "runtime/execution/kernel_evaluator.h"
#include "tests/support/transformer_fixture.h"

namespace tenon::core::test {
namespace {

class FunctionInliningTest : public TransformerTest {
 protected:
  FunctionInliningTest() : TransformerTest({"FunctionInlining"}) {}
};

// Softmax changed its meaning in opset 13.
std::string Calling(int opset_of_twice) {
  return absl::StrCat(R"(
    <ir_version: 10, opset_import: ["" : 18, "local" : 1]>
    g (float[N, 2] x) => (y) { [call] y = local.Twice (x) }
    <domain: "local", opset_import: ["" : 17]>
    Mirror <along: int = 0> (v) => (both) {
      [flip] minus = Neg (v)
      both = Concat <axis: int = @along> (v, minus)
    }
    <domain: "local", opset_import: ["local" : 1, "" : )",
                      opset_of_twice, R"(]>
    Twice (v) => (w) {
      [down] tall = local.Mirror (v)
      [across] wide = local.Mirror <along = 1> (tall)
      w = Softmax <axis = 0> (wide)
    })");
}

std::string Inlined(std::string_view text) {
  const auto model = Parse(text);
  const auto inference = Must(InferShapes(*model, KernelEvaluator()));
  Must(RunCheckedPipeline(*model, *inference, {.only = {"FunctionInlining"}}));
  return Must(ModelToBytes(*model));
}

TEST_F(FunctionInliningTest, InlinesNestedCallsWithTheirAttributes) {
  ExpectRewrite(Calling(18), R"(
    g (float[N, 2] x) => (y) {
      a = Neg (x)
      b = Concat <axis = 0> (x, a)
      c = Neg (b)
      d = Concat <axis = 1> (b, c)
      y = Softmax <axis = 0> (d)
    })");
}

TEST_F(FunctionInliningTest, KeepsABodyThatMeansSomethingElseInTheModelsOpset) {
  ExpectUnchanged(Calling(12));
}

TEST_F(FunctionInliningTest, NamesEachCopyOfANodeAfterItsCalls) {
  EXPECT_THAT(Inlined(Calling(18)), testing::AllOf(testing::HasSubstr("call>down>flip"),
                                                   testing::HasSubstr("call>across>flip")));
}

TEST_F(FunctionInliningTest, SavesOnlyTheFunctionsThatAreStillCalled) {
  EXPECT_THAT(Inlined(Calling(18)), testing::Not(testing::HasSubstr("Mirror")));
  EXPECT_THAT(Inlined(Calling(12)), testing::HasSubstr("minus"));
}

}  // namespace
}  // namespace tenon::core::test
