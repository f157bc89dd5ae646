// What the check of values does with a verdict: blame, doubt, tolerances, cycles and counts.
#include "tests/runtime/api/gallery/case.h"

namespace tenon::gallery {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

struct Optimized {
  PipelineReport report;
  std::map<std::string, int> ops;
  std::string warnings;
};

Optimized Try(const std::string& model, const std::string& root, const Transformer& transformer,
              SessionOptions options = {}) {
  Optimized result;
  options.AddTransformer("Mine", {root}, transformer)
      .ListRewrites()
      .SetLogger([&](Severity severity, std::string_view message) {
        if (severity == Severity::kWarning) result.warnings += message;
      });
  const Model optimized = Take(Optimize(Source::Text(model), options));
  result.report = optimized.report();
  result.ops = optimized.stats_after().ops;
  return result;
}

std::vector<std::string> Blamed(const Optimized& result) {
  std::vector<std::string> names;
  for (const Violation& violation : result.report.violations)
    names.push_back(violation.transformer);
  return names;
}

TEST(CheckingTest, ARewriteMayRestOnTheNodesThatItsTransformerRead) {
  const std::string model = Opset(18, "g (float[N] x) => (y) { e = Exp (x)  y = Abs (e) }");
  const Optimized read = Try(model, "Abs", [](Node n, Rewriter& r) {
    return n.input(0).producer().Is("Exp") ? Drop(n, r) : Decline("it may be negative");
  });
  EXPECT_EQ(read.report.validated, 1);
  EXPECT_FALSE(read.ops.contains("Abs"));

  // It is right here by luck, so it is undone, but not blamed.
  const Optimized lucky = Try(model, "Abs", Drop);
  EXPECT_THAT(Blamed(lucky), IsEmpty());
  EXPECT_TRUE(lucky.ops.contains("Abs"));
  ASSERT_EQ(lucky.report.doubted.size(), 1);
  EXPECT_THAT(lucky.warnings,
              AllOf(HasSubstr("Mine may change a value"), HasSubstr("main/Abs 'y'")));
}

TEST(CheckingTest, BlamesBeforeAnOperatorThatCannotRunAndOnlyUndoesAfterOne) {
  const Optimized before = Try(
      WithImports("g (float[N] x) => (y) { t = Relu (x)  y = acme.Mystery (t) }"), "Relu", Drop);
  EXPECT_THAT(Blamed(before), ElementsAre("Mine"));
  const Optimized after =
      Try(WithImports("g (float[N] x) => (y) <float[N] t> { t = acme.Mystery (x)  y = Relu (t) }"),
          "Relu", Drop);
  EXPECT_THAT(Blamed(after), IsEmpty());
  EXPECT_TRUE(after.ops.contains("Relu"));
}

TEST(CheckingTest, ADefaultIsNoConstant) {
  const Optimized result =
      Try(Opset(18, "g (float[N] x, float gain) => (y) <float gain = {1}> { y = Mul (x, gain) }"),
          "Mul", Drop);
  EXPECT_THAT(Blamed(result), ElementsAre("Mine"));
}

TEST(CheckingTest, TwoRandomNodesAreNotOne) {
  const Optimized result =
      Try(Opset(18, R"(g (float[N] x) => (y) {
      a = RandomUniformLike (x)  b = RandomUniformLike (x)  y = Sub (a, b) })"),
          "Sub", [](Node n, Rewriter& r) { return r.SetInput(n, 1, n.input(0)); });
  EXPECT_THAT(Blamed(result), ElementsAre("Mine"));
}

TEST(CheckingTest, NothingTestedIsNotValidated) {
  const Optimized result = Try(
      Opset(18, R"(g (float[N] x) => (y) <float nan = {nan}> {
      y = Add (x, nan) })"),
      "Add", [](Node n, Rewriter& r) { return r.Replace(n.output(0), r.Make("Sub", n.inputs())); });
  EXPECT_EQ(result.report.not_validated, 1);
  EXPECT_EQ(result.report.rewrites.at(0).reason, "every result was empty or NaN");
}

// Each layer has weights of its own, and only the last one's are folded wrongly.
TEST(CheckingTest, EachFoldedWeightGetsATestOfItsOwn) {
  constexpr int64_t kWidth = 160;
  std::string weights = "1";
  for (int i = 1; i < kWidth * kWidth; ++i) weights += "," + std::to_string(i * i % 19 - 9);
  const std::string model =
      Opset(18, "g (float[N, 160] x) => (y) <float[160, 160] w = {" + weights + R"(}> {
      a = MatMul (x, w)  b = Neg (a)  c = MatMul (b, w)  y = Neg (c) })");
  const auto folding = [](float error) {
    return [=](Node n, Rewriter& r) {
      const Node product = n.input(0).producer();
      std::vector<float> w = tenon::Floats(product.input(1).fact().constant());
      for (float& element : w) element = -element;
      for (int64_t row = 0; n.output(0).is_result() && row < kWidth; ++row)
        w[row * kWidth + 151] *= error;
      return r.Replace(n.output(0), r.Make("MatMul", {product.input(0),
                                                      r.Constant(Floats({kWidth, kWidth}, w))}));
    };
  };
  EXPECT_THAT(Blamed(Try(model, "Neg", folding(1))), IsEmpty());
  EXPECT_THAT(Blamed(Try(model, "Neg", folding(1.001F))), ElementsAre("Mine"));
}

Transformer Approximating(const std::function<Value(Node, Rewriter&)>& make, double tolerance) {
  return [=](Node n, Rewriter& r) {
    if (n.op().Has("approximate") || n.input(0).fact().dtype() != DType::kFloat)
      return Decline("done");
    r.DeclareTolerance(tolerance);
    return r.Replace(n.output(0), make(n, r));
  };
}

TEST(CheckingTest, AnApproximationMustDeclareItsTolerance) {
  const std::function<Value(Node, Rewriter&)> approximations[] = {
      [](Node n, Rewriter& r) {
        return r.Make("Gelu", n.inputs(), {{"approximate", std::string("tanh")}});
      },
      [](Node n, Rewriter& r) {
        return CastTo(r, r.Make("Gelu", {CastTo(r, n.input(0), DType::kFloat16)}), DType::kFloat);
      }};
  const std::string model = Opset(20, "g (float[N, 8] x) => (y) { y = Gelu (x) }");
  for (const auto& make : approximations) {
    for (const double too_small : {0.0, 1e-5})
      EXPECT_THAT(Blamed(Try(model, "Gelu", Approximating(make, too_small))), ElementsAre("Mine"));
    const Optimized declared =
        Try(model, "Gelu", Approximating(make, 1e-3), SessionOptions().SetCheck(Check::kNumeric));
    EXPECT_EQ(declared.warnings, "");
    EXPECT_EQ(declared.report.tolerance, 1e-3);
    EXPECT_TRUE(declared.report.compared);
  }
  EXPECT_THAT(Try(model, "Gelu", Approximating(approximations[0], NAN)).warnings,
              HasSubstr("a tolerance must be"));
}

// Taken alone, a replacement may be finite where the original is NaN.
TEST(CheckingTest, RunningTheWholeModelBlamesTheRewriteAfterWhichItDiffers) {
  const std::string model = Opset(18, R"(g (float[N] x) => (y) <float z = {0}> {
      a = Identity (x)  t = Mul (a, z)  b = Identity (t)  y = IsNaN (b) })");
  const Transformer folding = [](Node n, Rewriter& r) {
    return r.Replace(n.output(0), r.Make("Expand", {n.input(1), r.Make("Shape", {n.input(0)})}));
  };
  const std::vector<Input> real = {{"x", Floats({2}, {1, INFINITY})}};
  for (const SessionOptions& options :
       {SessionOptions().SetCheck(Check::kNumeric), SessionOptions().CheckOn(real)}) {
    const Optimized result = Try(model, "Mul", folding, options);
    ASSERT_THAT(Blamed(result), ElementsAre("Mine"));
    EXPECT_EQ(result.report.violations[0].path, "main/Mul 't'");
    EXPECT_EQ(result.ops, (std::map<std::string, int>{{"IsNaN", 1}, {"Mul", 1}}));
  }
}

Outcome SpellOutGemm(Node n, Rewriter& r) {
  return r.Replace(n.output(0),
                   r.Make("Add", {r.Make("MatMul", {n.input(0), n.input(1)}), n.input(2)}));
}

TEST(CheckingTest, TheOpponentOfAnApplicationsTransformerStandsDown) {
  const Optimized result = Try(Opset(18, R"(g (float[N, 2] x, float[2, 2] w, float[2] b) => (y) {
      a = Identity (x)  y = Gemm (a, w, b) })"),
                               "Gemm", SpellOutGemm, SessionOptions().FailOnViolation());
  EXPECT_EQ(result.ops, (std::map<std::string, int>{{"Add", 1}, {"MatMul", 1}}));
  ASSERT_EQ(result.report.stood_down.size(), 1);
  EXPECT_EQ(result.report.stood_down[0].transformer, "GemmFusion");
  EXPECT_EQ(result.report.stood_down[0].reason, "it undoes what Mine does");
  EXPECT_EQ(result.report.rewrites.size(), result.report.validated);
  EXPECT_EQ(result.warnings, "");
}

TEST(CheckingTest, OfTwoOfTheApplicationsThatUndoEachOtherOneStandsDown) {
  const auto as = [](const std::string& op) {
    return [=](Node n, Rewriter& r) { return r.Replace(n.output(0), r.Make(op, n.inputs())); };
  };
  const Optimized result =
      Try(Opset(18, "g (float[N] a, float[N] b) => (y) { y = Add (a, b) }"), "Sum", as("Add"),
          SessionOptions().AddTransformer("First", {"Add"}, as("Sum")));
  EXPECT_THAT(Blamed(result), IsEmpty());
  EXPECT_TRUE(result.ops.contains("Sum"));
  EXPECT_EQ(result.report.stood_down.at(0).transformer, "Mine");
}

TEST(CheckingTest, ATransformerThatCyclesAloneIsBlamedAlone) {
  const Optimized result =
      Try(Opset(18, "g (float[N] x) => (y) { y = Sin (x) }"), "Sin", [](Node n, Rewriter& r) {
        return r.Replace(n.output(0), r.Make("Sin", {r.Make("Identity", n.inputs())}));
      });
  EXPECT_THAT(Blamed(result), ElementsAre("Mine"));
  EXPECT_THAT(result.report.stood_down, IsEmpty());
}

}  // namespace
}  // namespace tenon::gallery
