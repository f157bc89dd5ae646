#include "transformers/checker/witness.h"

#include "inference/constraints/parse_condition.h"
#include "inference/engine/infer_shapes.h"
#include "runtime/execution/kernel_evaluator.h"
#include "tests/support/models.h"

namespace tenon::core::test {
namespace {

// "W = 48", or empty if nothing separates the two.
std::string Witness(std::string_view a, std::string_view b, std::vector<std::string> assumed = {}) {
  const auto model = Parse("g (float[H, W] x) => (y) { y = Neg (x) }");
  const auto inference = Must(InferShapes(*model, KernelEvaluator(), {std::move(assumed)}));
  const Constraints& constraints = inference->constraints();
  const auto resolve = [&](std::string_view name) -> StatusOr<Dim> {
    return constraints.Simplified(constraints.Find(name).value_or(0));
  };
  return Separate(Must(ParseExpression(a, resolve)), Must(ParseExpression(b, resolve)),
                  model->graph(), Requirements(*inference))
      .value_or(Sample())
      .ToString();
}

TEST(WitnessTest, SolvesForAMultipleOfAnyModulus) {
  for (const int m : {8, 16, 48, 1000, 4099, 1'000'003}) {
    EXPECT_EQ(Witness(absl::StrCat("(", m, " - W % ", m, ") % ", m), absl::StrCat(m, " - W % ", m),
                      {"W >= 1"}),
              absl::StrCat("W = ", m == 8 || m == 16 ? 64 : m));
  }
}

TEST(WitnessTest, SolvesForABoundOnAScaledSize) {
  EXPECT_EQ(Witness("min(W // 7, 30000)", "W // 7"), "W = 210007");
}

TEST(WitnessTest, FindsWhereTwoDivisionsMeet) {
  EXPECT_EQ(Witness("min(W % 21 + W % 25, 1)", "1", {"W >= 1"}), "W = 525");
}

TEST(WitnessTest, KeepsToWhatTheModelRequires) {
  EXPECT_EQ(Witness("min(H, W)", "H", {"H <= W"}), "");
  EXPECT_EQ(Witness("W // 2 + (W + 1) // 2", "W"), "");
}

}  // namespace
}  // namespace tenon::core::test
