#include "tenon/testing.h"
#include "tests/runtime/api/support.h"

namespace tenon {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

// acme.Twice is its input, a vector, twice over.
Status InferTwice(RuleContext& c) {
  c.RequireAtMost(c.input(0).dim(0), 100, "the limit and the length");
  c.SetOutput(0, DType::kFloat, {c.input(0).dim(0) * 2});
  return Status::Ok();
}

Kernel TwiceTimes(float gain) {
  return [gain](KernelContext& c) {
    const std::vector<float> x = Floats(c.input(0));
    const Result<std::span<float>> y = c.Output<float>(0, {2 * std::ssize(x)});
    for (size_t i = 0; i < y->size(); ++i) (*y)[i] = x[i % x.size()] * gain;
    return y.status();
  };
}

Status InferAnyLength(RuleContext& c) {
  c.SetOutput(0, DType::kFloat, {c.input(0).dim(0) * 2});
  return Status::Ok();
}

Outcome FuseTwice(Node concat, Rewriter& rewriter) {
  if (concat.num_inputs() != 2 || concat.input(0) != concat.input(1)) return Decline("they differ");
  return rewriter.Replace(concat, {rewriter.Make("acme.Twice", {concat.input(0)})});
}

SessionOptions WithTwice(ShapeRule rule = InferAnyLength, Kernel kernel = TwiceTimes(1)) {
  return SessionOptions()
      .AddOperator("acme", "Twice", std::move(rule), std::move(kernel))
      .AddTransformer("TwiceFusion", {"Concat"}, FuseTwice)
      .SetLogger([](Severity, std::string_view) {});
}

std::string Optimized(std::string_view graph, const SessionOptions& options) {
  return Take(Take(Optimize(Source::Text(WithImports(graph)), options)).ToText());
}

constexpr std::string_view kTwice = "g (float[N] x) => (float[?] y) { y = acme.Twice (x) }";
constexpr std::string_view kConcat =
    "g (float[N] x) => (float[?] y) { y = Concat <axis = 0> (x, x) }";
constexpr std::string_view kRelu = "g (float[N] x) => (float[N] y) { y = Relu (x) }";

Result<std::vector<Datum>> RunOnPair(const Result<Session>& session) {
  if (!session.ok()) return session.status();
  return session->Run({{"x", Tensor::Copy({2}, {1.0F, 2.0F})}});
}

TEST(ApiOperatorTest, IsInferredAndRunOnlyWithItsOptions) {
  const SessionOptions options = WithTwice(InferTwice);
  const Model model = Take(InferShapes(Source::Text(WithImports(kTwice)), options));
  EXPECT_EQ(ToString(model.outputs()[0].type), "float[2 * N]");
  EXPECT_THAT(model.requirements(), ElementsAre("N <= 100"));
  EXPECT_THAT(Floats(Take(RunOnPair(Open(kTwice, options)))[0]), ElementsAre(1, 2, 1, 2));
  EXPECT_EQ(Open(kTwice).status().code(), StatusCode::kUnsupported);
}

TEST(ApiOperatorTest, RunsInSubgraphsAndFunctionsAfterItsOptionsAreGone) {
  const Result<Session> session = Open(R"(
    g (float[N] x) => (float[?] y) <int64 trips = {2}> {
      y = Loop (trips, "", x) <body = b (int64 i, bool c, float[?] v) => (bool d, float[?] w) {
        d = Identity (c)
        w = acme.Wrapped (v)
      }>
    }
    <domain: "acme", opset_import: ["" : 18, "acme" : 1]>
    Wrapped (a) => (b) { b = acme.Twice (a) })",
                                       WithTwice());
  EXPECT_THAT(Floats(Take(RunOnPair(session))[0]), ElementsAre(1, 2, 1, 2, 1, 2, 1, 2));
}

TEST(ApiOperatorTest, IsFoldedAndMerged) {
  EXPECT_THAT(
      Optimized("g () => (float[?] y) <float[1] c = {3}> { y = acme.Twice (c) }", WithTwice()),
      testing::AllOf(HasSubstr("float[2] y"), Not(HasSubstr("Twice"))));
  const std::string text = WithImports(
      "g (float[N] x) => (float[?] y) { a = acme.Twice (x) b = acme.Twice (x) y = Mul (a, b) }");
  EXPECT_EQ(Take(Optimize(Source::Text(text), WithTwice())).nodes_after(), 2);
}

TEST(ApiOperatorTest, WithoutARuleItIsAsDeclared) {
  EXPECT_THAT(Floats(Take(RunOnPair(Open(kTwice, WithTwice(nullptr))))[0]),
              ElementsAre(1, 2, 1, 2));
}

TEST(ApiOperatorTest, AFaultyCallbackIsAnError) {
  const auto same_shape = [](RuleContext& c) {
    c.SetOutput(0, DType::kFloat, c.input(0).shape());
    return Status::Ok();
  };
  const auto thrower = [](auto&) -> Status { throw std::runtime_error("oops"); };
  const std::pair<SessionOptions, const char*> rows[] = {
      {WithTwice(same_shape), "makes output 0 float[4], but its shape rule says float[2]"},
      {WithTwice(thrower), "its shape rule: it threw an exception: oops"},
      {WithTwice(InferTwice, thrower), "its kernel: it threw an exception: oops"},
      {WithTwice(InferTwice, [](auto&) -> Status { throw std::bad_alloc(); }), "out of memory"},
      {WithTwice(InferTwice, [](auto&) { return Status::Ok(); }), "made no output 0"},
      {WithTwice(InferTwice, [](auto& c) { return c.SetOutput(-1, c.input(0)); }), "no output -1"},
      {WithTwice(InferTwice, [](auto& c) { return c.SetOutput(0, c.input(7)); }),
       "the Tensor is null"}};
  for (const auto& [options, reason] : rows)
    EXPECT_THAT(RunOnPair(Open(kTwice, options)).status().message(), HasSubstr(reason));
}

TEST(ApiTransformerTest, ImportsAnOperatorsDomainOnlyIfItIsUsed) {
  for (const std::string_view graph : {kConcat, kRelu}) {
    const std::string text = R"(<ir_version: 10, opset_import: ["" : 18]>)" + std::string(graph);
    const std::string saved = Take(Take(Optimize(Source::Text(text), WithTwice())).ToText());
    EXPECT_EQ(saved.find("\"acme\"") != std::string::npos, graph == kConcat) << saved;
  }
}

TEST(ApiTransformerTest, TheDefaultCheckSeesAWrongKernel) {
  const SessionOptions options = WithTwice(InferAnyLength, TwiceTimes(2));
  EXPECT_TRUE(
      Take(Open(kConcat, SessionOptions(options).SetCheck(Check::kShapes))).violations().empty());
  const Result<Session> checked = Open(kConcat, options);
  ASSERT_EQ(checked->violations().size(), 1);
  EXPECT_EQ(checked->violations()[0].transformer, "TwiceFusion");
  EXPECT_THAT(Floats(Take(RunOnPair(checked))[0]), ElementsAre(1, 2, 1, 2));
  EXPECT_THAT(Optimized(kConcat, WithTwice()), HasSubstr("acme.Twice"));
}

TEST(ApiTransformerTest, MisuseIsAViolationThatIsUndoneAndLogged) {
  const auto making = [](const char* op, const Attributes& attributes = {}, int outputs = 1) {
    return [=](Node n, Rewriter& r) {
      return r.Replace(n.output(0), r.MakeNode(op, n.inputs(), attributes, outputs).output(0));
    };
  };
  const std::pair<Transformer, const char*> rows[] = {
      {making("Shape"), "int64[1]"},
      {making("Rellu"), "no such operator"},
      {making("acme.Absent"), "no such operator was added"},
      {making("Abs", {}, 0), "cannot have 0 outputs"},
      {making("Elu", {{"alpha", "large"}}), "alpha"},
      {making("Add"), "inputs"},
      {making("If"), "If"},
      {[](Node n, Rewriter& r) { return r.Replace(n.output(3), n.input(-1)); }, "missing"},
      {[](Node n, Rewriter& r) { return r.Replace(n, {}); }, "by 0 values"},
      {[](Node n, Rewriter& r) { return r.SetInput(n, 5, n.input(0)); }, "no input 5"},
      {[](Node n, Rewriter& r) { return r.SetInput(n, 0, n.output(0)); },
       "not defined until later"},
      {[](Node n, Rewriter& r) { return r.SetInput(n, 0, r.Constant({})); }, "the Tensor is null"},
      {[](Node, Rewriter&) -> Outcome { throw std::runtime_error("oops"); }, "oops"}};
  for (const auto& [transformer, reason] : rows) {
    std::string log;
    SessionOptions options;
    options.AddTransformer("Faulty", {"Relu"}, transformer);
    options.SetLogger([&](Severity, std::string_view message) { log += message; });
    EXPECT_THAT(Floats(Take(RunOnPair(Open(kRelu, options)))[0]), ElementsAre(1, 2));
    EXPECT_THAT(log, testing::AllOf(HasSubstr("Faulty"), HasSubstr(reason)));
    EXPECT_EQ(Open(kRelu, options.FailOnViolation()).status().code(), StatusCode::kViolation);
  }
}

TEST(ApiTransformerTest, SeesAttributesUsesAndSymbolicSizes) {
  std::string log;
  const auto look = [](Node node, Rewriter& rewriter) {
    EXPECT_EQ(rewriter.opset(), 18);
    EXPECT_THAT(node.op().GetInts("perm"), ElementsAre(1, 0));
    EXPECT_EQ(node.op().GetInt("perm", 9), 9);
    EXPECT_EQ(node.op().attributes()[0].name, "perm");
    const Value x = node.input(0);
    EXPECT_FALSE(x.producer().input(0).producer().Is(""));
    EXPECT_EQ(x.users().size(), 2);
    EXPECT_TRUE(node.output(0).is_result() && node.output(0).has_one_use());
    const Dim n = node.output(0).fact().dim(-1);
    EXPECT_EQ(ToString(FloorDiv(n * 4 + 2, 2)), "2 * N + 1");
    EXPECT_TRUE(SurelyAtMost(Min(n, 3), n) && SurelyDiffer(n, n + 1) && !SurelyEqual(n, 3));
    EXPECT_FALSE(x.fact().dim(2).is_known() || FloorDiv(n, 0).is_known() ||
                 Fact().dim(0).is_known());
    const Fact sizes = x.users()[x.users()[0].Is("Shape") ? 0 : 1].output(0).fact();
    EXPECT_TRUE(SurelyEqual(sizes.elements()->front(), n) && !sizes.ints() && !sizes.constant());
    return Decline("it only looks");
  };
  Optimized(
      "g (float[N, 3] x) => (float[3, N] y, int64[2] s) { y = Transpose <perm = [1, 0]> (x) s = "
      "Shape (x) }",
      SessionOptions()
          .AddTransformer("Look", {"Transpose"}, look)
          .SetLogger([&](Severity, std::string_view message) { log = message; }));
  EXPECT_THAT(log, testing::MatchesRegex("Look declined main/Transpose.*: it only looks"));
}

TEST(ApiTestingTest, PassesOnlyWhatIsRight) {
  EXPECT_EQ(CheckRewrite(WithTwice(), kConcat, kTwice).message(), "");
  EXPECT_EQ(CheckUnchanged(WithTwice(), kRelu).message(), "");
  const SessionOptions wrong = WithTwice(InferAnyLength, TwiceTimes(2));
  const SessionOptions unchecked = SessionOptions(wrong).SetCheck(Check::kShapes);
  EXPECT_EQ(CheckRewrite(unchecked, kConcat, kTwice, Running::kSkip).message(), "");
  const std::pair<Status, const char*> rows[] = {
      {CheckRewrite(wrong, kConcat, kTwice), "TwiceFusion changed a value"},
      {CheckRewrite(unchecked, kConcat, kTwice), "after the rewrite, the output 'y'"},
      {CheckUnchanged(WithTwice().AddTransformer("Typo", {"Matmul"}, FuseTwice), kRelu),
       "the roots of Typo: there is no operator 'Matmul'; did you mean 'MatMul'?"},
      {CheckUnchanged(WithTwice(), kConcat), "but got\n(%0)\n  %1 = acme.Twice (%0)"},
      {CheckRewrite(WithTwice(), kRelu, kTwice), "expected the graph"},
      {CheckRewrite(WithTwice(), kRelu, kRelu), "the two graphs are the same"},
      {CheckRewrite(WithTwice(nullptr), kConcat, kTwice), "TwiceFusion"},
      {CheckUnchanged({}, kRelu), "neither add nor name"}};
  for (const auto& [status, reason] : rows) EXPECT_THAT(status.message(), HasSubstr(reason));
}

TEST(ApiTestingTest, IgnoresTheOrderOfIndependentNodes) {
  EXPECT_EQ(CheckRewrite(WithTwice(), R"(g (float[N] x) => (y) {
      a = Concat <axis = 0> (x, x)  s = ReduceSum (x)  y = Add (a, s) })",
                         R"(g (float[N] x) => (y) {
      s = ReduceSum (x)  a = acme.Twice (x)  y = Add (a, s) })")
                .message(),
            "");
}

TEST(ApiTestingTest, TakesTheCallersInputsAndTolerance) {
  const auto check = [](const std::vector<Input>& inputs, double tolerance) {
    // It is 1% off at one value, which no random input has.
    const Kernel kernel = [](KernelContext& c) {
      return TwiceTimes(std::ranges::count(Floats(c.input(0)), 1.234F) > 0 ? 1.01F : 1)(c);
    };
    return CheckRewrite(WithTwice(InferAnyLength, kernel), kConcat, kTwice, inputs, tolerance)
        .message();
  };
  const std::vector<Input> inputs = {{"x", Tensor::Copy({1}, std::vector{1.234F})}};
  EXPECT_EQ(check({}, 1e-5), "");
  EXPECT_THAT(check(inputs, 1e-5), HasSubstr("on given values in the inputs x: float[1]"));
  EXPECT_EQ(check(inputs, 0.02), "");
}

}  // namespace
}  // namespace tenon
