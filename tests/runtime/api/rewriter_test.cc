// Patterns, subgraphs, names, stages and the lifetime of handles, through the public API.
#include <thread>

#include "tenon/testing.h"
#include "tests/runtime/api/support.h"

namespace tenon {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

SessionOptions With(const std::string& root, Transformer transformer, Stage stage = Stage::kFirst) {
  return SessionOptions()
      .AddTransformer("Tested", {root}, std::move(transformer), {stage})
      .SetLogger([](Severity, std::string_view) {});
}

Model Optimized(std::string_view graph, const SessionOptions& options) {
  return Take(Optimize(Source::Text(WithImports(graph)), options));
}

constexpr std::string_view kLoop = R"(g (float[N] x, int64 n) => (y) {
  y = Loop (n, "", x) <body = b (i, c, s) => (c, t) { e = Exp (x)  t = Add (s, e) }> })";

TEST(ApiPatternTest, ARuleIsTwoFormulasAndACondition) {
  const Pattern x;
  const Pattern y;
  const Pattern sum = x + y;
  const SessionOptions options = SessionOptions().AddRule(
      "Factor", x * x + 2 * x * y + y * y, sum * sum * 1,
      [=](const Match& m) { return m[x].fact().dtype() == DType::kInt32; });
  const auto graph = [](const std::string& type) {
    return "g (" + type + "[N] a, " + type + "[N] b) => (y) <" + type + R"( two = {2}> {
      p = Mul (a, a)  q = Mul (b, two)  r = Mul (a, q)  s = Mul (b, b)
      t = Add (r, p)  y = Add (t, s) })";
  };
  EXPECT_EQ(CheckRewrite(options, graph("int32"), R"(g (int32[N] a, int32[N] b) => (y)
      <int32 one = {1}> { s = Add (a, b)  p = Mul (s, s)  y = Mul (p, one) })")
                .message(),
            "");
  EXPECT_EQ(CheckUnchanged(options, graph("float")).message(), "");
}

TEST(ApiPatternTest, AttributesPredicatesAndOmittedInputs) {
  const Pattern a;
  const Pattern b = Pattern().If([](Value v) { return static_cast<bool>(v.fact().constant()); });
  const Pattern c = Pattern().OrOmitted();
  const Pattern gemm = Call("Gemm", {a, b, c}, {{"alpha", 1}, {"transB", 1}});
  const SessionOptions options =
      SessionOptions().AddRule("Untranspose", gemm, Call("Gemm", {a, Call("Transpose", {b}), c}));
  const auto graph = [](const std::string& nodes) {
    return "g (float[2, 2] x) => (y) <float[2, 2] w = {1, 2, 3, 4}> { " + nodes + " }";
  };
  EXPECT_THAT(gemm.roots(), ElementsAre("Gemm"));
  EXPECT_EQ(CheckRewrite(options, graph("y = Gemm <transB = 1> (x, w)"),
                         graph(R"(t = Transpose (w)  y = Gemm (x, t, ""))"))
                .message(),
            "");
  for (const char* nodes : {"y = Gemm <transB = 1, alpha = 2.0> (x, w)", "y = Gemm (x, w)",
                            "y = Gemm <transB = 1> (w, x)"})
    EXPECT_EQ(CheckUnchanged(options, graph(nodes)).message(), "");
}

TEST(ApiRewriterTest, HoistsOutOfALoop) {
  const auto hoist = [](Node node, Rewriter& rewriter) {
    if (!node.graph().owner() || node.input(0).graph() == node.graph()) return Decline("it varies");
    rewriter.InsertBefore(node.graph().owner());
    return rewriter.Replace(node, rewriter.Copy(node, node.inputs()).outputs());
  };
  EXPECT_EQ(CheckRewrite(With("Exp", hoist), kLoop, R"(g (float[N] x, int64 n) => (y) {
      e = Exp (x)  y = Loop (n, "", x) <body = b (i, c, s) => (c, t) { t = Add (s, e) }> })")
                .message(),
            "");
}

TEST(ApiRewriterTest, BuildsSubgraphsInsideALoop) {
  const auto guard = [](Node add, Rewriter& r) {
    if (!add.graph().owner().Is("Loop")) return Decline("it is guarded");
    const auto sum = [&](const std::vector<Value>&) { return r.Copy(add, add.inputs()).outputs(); };
    const auto same = [&](const std::vector<Value>&) { return std::vector{add.input(0)}; };
    const Node branch = r.MakeControlFlow("If", {add.graph().inputs()[1]}, {},
                                          {{"then_branch", sum}, {"else_branch", same}});
    return r.Replace(add, branch.outputs());
  };
  EXPECT_EQ(CheckRewrite(With("Add", guard), kLoop, R"(g (float[N] x, int64 n) => (y) {
      y = Loop (n, "", x) <body = b (i, c, s) => (c, t) { e = Exp (x)
        t = If (c) <then_branch = p () => (u) { u = Add (s, e) }, else_branch = q () => (s) {}>
      }> })")
                .message(),
            "");
}

TEST(ApiRewriterTest, RebuildsALoopThatIsInALoop) {
  const auto rebuild = [](Node loop, Rewriter& r) {
    if (loop.input(1) || !loop.graph().owner()) return Decline("it is done");
    const auto body = [&](const std::vector<Value>& in) {
      return r.Copy(loop.subgraph("body"), in);
    };
    const std::vector inputs = {loop.input(0), r.Constant(Tensor::Scalar(true)), loop.input(2)};
    return r.Replace(loop, r.MakeControlFlow("Loop", inputs, {}, {{"body", body}}).outputs());
  };
  const auto graph = [](const std::string& condition) {
    return R"(g (float[N] x) => (y) <int64 n = {2}, bool go = {1}> {
      y = Loop (n, "", x) <body = a (i, c, s) => (c, t) {
        t = Loop (n, )" +
           condition + R"(, s) <body = b (j, d, u) => (d, v) {
          v = Concat <axis = 0> (u, x) }> }> })";
  };
  EXPECT_EQ(CheckRewrite(With("Loop", rebuild), graph(R"("")"), graph("go")).message(), "");
}

TEST(ApiRewriterTest, NamesWhatItMakesInTheLastStage) {
  const auto lower = [](Node relu, Rewriter& r) {
    const Value zero = r.Constant(Tensor::Scalar(0.0), r.InputType("Max", {relu.input(0)}, 1));
    r.SetName(zero, "nought");
    const Value copy = r.Make("Identity", {r.Make("Max", {relu.input(0), zero})});
    r.SetName(copy.producer(), "copier");
    return r.Replace(relu.output(0), copy);
  };
  const Model model =
      Optimized("g (float[N] x) => (y) { [unit] y = Relu (x) }", With("Relu", lower, Stage::kLast));
  EXPECT_THAT(Take(model.ToText()),
              testing::AllOf(HasSubstr(R"(["unit/Max"] Max = Max (x, nought))"),
                             HasSubstr("[copier] y = Identity")));
}

TEST(ApiHandleTest, OneThatIsKeptThrows) {
  Node node;
  Dim dim;
  Dim number;
  const auto keep = [&](Node relu, Rewriter& rewriter) {
    if (node) return rewriter.Replace(relu.output(0), node.input(0));
    // Another thread may use it meanwhile.
    std::thread([&] { dim = relu.input(0).fact().dim(0); }).join();
    node = relu;
    number = dim - dim + 3;
    return Decline("it only looks");
  };
  const Model model =
      Optimized("g (float[N] x) => (y) { t = Relu (x)  y = Relu (t) }", With("Relu", keep));
  ASSERT_EQ(model.violations().size(), 1);
  EXPECT_THAT(model.violations()[0].problem, HasSubstr("kept past the callback"));
  EXPECT_THROW((void)node.op(), ExpiredHandle);
  EXPECT_THROW((void)ToString(dim + 1), ExpiredHandle);
  EXPECT_EQ(ToString(number * 2), "6");
}

// Under a sanitizer, these would read freed memory if a temporary owned what they run over.
TEST(ApiHandleTest, ALoopMayRunOverPartOfAnAnswer) {
  std::vector<int64_t> seen;
  Tensor kept;
  const auto infer = [](RuleContext& c) {
    Dims dims;
    for (const Dim dim : *c.input(0).shape()) dims.push_back(dim);
    for (const int64_t size : c.input(1).constant().values<int64_t>()) dims.push_back(size);
    for (const int64_t size : *c.input(1).ints()) dims.push_back(size);
    c.SetOutput(0, DType::kFloat, dims);
    return Status::Ok();
  };
  const auto run = [&](KernelContext& c) {
    seen.clear();
    for (const int64_t size : c.input(0).shape()) seen.push_back(size);
    for (const int64_t size : c.input(1).Clone().shape()) seen.push_back(size);
    kept = c.input(0);
    return c.SetOutput(0, Tensor::View(DType::kFloat, {2, 1, 1}, kept.bytes().data(), 8));
  };
  Take(Take(Open(R"(g (float[N] x) => (y) <int64[1] one = {1}>
                    { t = Neg (x)  y = acme.Column (t, one) })",
                 SessionOptions().AddOperator("acme", "Column", infer, run)))
           .Run({{"x", Tensor::Copy({2}, {1.0F, 2.0F})}}));
  EXPECT_THAT(seen, ElementsAre(2, 1));
  EXPECT_THAT(Floats(kept), ElementsAre(-1, -2));
}

TEST(ApiTestingTest, TheSearchFindsWhatTheExampleHides) {
  const auto by_sum = [](bool is_mended) {
    return With("ReduceMean", [=](Node mean, Rewriter& r) {
      const Fact x = mean.input(0).fact();
      if (x.rank() != 1 || mean.input(1) || x.dtype() != DType::kFloat || mean.op().Has("keepdims"))
        return Decline("it is not of a float vector");
      if (is_mended && !SurelyEqual(x.dim(0), 1)) return Decline("it has several elements");
      return r.Replace(mean.output(0),
                       r.Make("ReduceSum", {mean.input(0)}, mean.op().attributes()));
    });
  };
  constexpr std::string_view kExample = "g (float[1] x) => (y) { t = ReduceMean (x)  y = Sin (t) }";
  EXPECT_EQ(CheckSound(by_sum(false), kExample).message(), "");
  const FaultSearchResult fault = Take(SearchForFault(by_sum(false), kExample));
  EXPECT_THAT(fault.model, testing::AllOf(HasSubstr("(float[2] "), testing::Not(HasSubstr("Sin"))));
  EXPECT_THAT(fault.test, HasSubstr(fault.model));
  EXPECT_EQ(CheckSound(by_sum(false), fault.model).message(), fault.report);
  EXPECT_EQ(CheckSound(by_sum(true), fault.model).message(), "");
  EXPECT_EQ(Take(SearchForFault(by_sum(true), kExample, {.variants = 30})).report, "");
}

}  // namespace
}  // namespace tenon
