#include "absl/strings/str_join.h"
#include "inference/engine/infer_shapes.h"
#include "runtime/checking/checked_pipeline.h"
#include "runtime/execution/kernel_evaluator.h"
#include "tests/support/transformer_fixture.h"

namespace tenon::core::test {
namespace {

// Whether two nodes that read these constants come to read the same one.
bool Shares(std::string_view first, std::string_view second) {
  const auto model = Parse(absl::StrCat("g () => (p, q) <", first, ", ", second,
                                        "> { p = Identity (a) q = Identity (b) }"));
  const auto inference = Must(InferShapes(*model, KernelEvaluator()));
  Must(RunCheckedPipeline(*model, *inference,
                          {.only = {"ConstantSharing"}, .fail_on_violation = true}));
  return FindProducer(*model, "p").input(0) == FindProducer(*model, "q").input(0);
}

std::string Weight(std::string_view name, int odd_one) {
  std::vector<int> elements(4096);
  elements[odd_one] = 1;
  return absl::StrCat("float[4096] ", name, " = {", absl::StrJoin(elements, ", "), "}");
}

TEST(ConstantSharingTest, SharesEqualConstants) {
  EXPECT_TRUE(Shares("int64[2] a = {1, 2}", "int64[2] b = {1, 2}"));
  EXPECT_TRUE(Shares(R"(string[1] a = {"word"})", R"(string[1] b = {"word"})"));
  EXPECT_TRUE(Shares(Weight("a", 100), Weight("b", 100)));
}

TEST(ConstantSharingTest, SharesWeightsThatAnotherResemblesInEverySample) {
  const auto model = Parse(absl::StrCat("g () => (y) <", Weight("a", 100), ", ", Weight("b", 101),
                                        ", ", Weight("c", 101), "> { y = Sum (a, b, c) }"));
  const auto inference = Must(InferShapes(*model, KernelEvaluator()));
  Must(RunCheckedPipeline(*model, *inference, {.only = {"ConstantSharing"}}));
  const Node& sum = FindProducer(*model, "y");
  EXPECT_NE(sum.input(0), sum.input(1));
  EXPECT_EQ(sum.input(1), sum.input(2));
}

TEST(ConstantSharingTest, KeepsThoseThatDifferInAnyWay) {
  EXPECT_FALSE(Shares("int64[1] a = {1}", "int64 b = {1}"));
  EXPECT_FALSE(Shares("int32 a = {0}", "float b = {0}"));
  EXPECT_FALSE(Shares("float a = {0.0}", "float b = {-0.0}"));
  // They differ only between the samples that are hashed.
  EXPECT_FALSE(Shares(Weight("a", 100), Weight("b", 101)));
}

}  // namespace
}  // namespace tenon::core::test
