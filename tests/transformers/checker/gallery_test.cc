// Transformers that are broken on purpose, and the mode that catches each.
#include "absl/strings/substitute.h"
#include "graph/onnx/data_set.h"
#include "runtime/checking/checked_pipeline.h"
#include "runtime/execution/kernel_evaluator.h"
#include "tests/support/running.h"
#include "transformers/checker/reproducer.h"
#include "transformers/rewriting/rewriter.h"

namespace tenon::core::test {
namespace {

using Apply = std::function<Outcome(const Node&, Rewriter&)>;
using enum Violation::Invariant;

struct Fault {
  std::string name;
  Violation::Invariant invariant;
  std::string nodes;  // the transformer gets the one that defines `t`
  Apply apply;
};

const Value* Source(const Node& node) { return node.input(0)->producer()->input(0); }
const Value* Vector(Rewriter& rewriter, const Ints& values) {
  return rewriter.Constant(Tensor::Vector<int64_t>(values));
}

Apply By(const std::function<const Value*(const Node&, Rewriter&)>& build) {
  return
      [build](const Node& node, Rewriter& r) { return r.Replace(node.output(0), build(node, r)); };
}
constexpr auto kDrop = [](const Node& node, Rewriter& r) {
  return r.Replace(node.output(0), node.input(0));
};
constexpr auto kDropBoth = [](const Node& node, Rewriter& r) {
  return r.Replace(node.output(0), Source(node));
};
// Another operator on the same inputs.
Apply As(const std::string& type, const Attributes& attributes = {}) {
  return By([=](const Node& node, Rewriter& r) { return r.Make(type, node.inputs(), attributes); });
}
// The same operator on what its first input was made from.
Apply SkipProducer(const Attributes& attributes = {}) {
  return By([=](const Node& node, Rewriter& r) {
    std::vector<const Value*> inputs = node.inputs();
    inputs[0] = Source(node);
    return r.Make(node.op().type(), inputs, attributes);
  });
}
Apply SetOperand(int index, const Ints& values) {
  return [=](const Node& node, Rewriter& r) { return r.SetInput(node, index, Vector(r, values)); };
}
Apply InlineBranch(const std::string& branch) {
  return [=](const Node& node, Rewriter& r) { return r.Inline(*node.subgraph(branch)); };
}

constexpr char kBranching[] =
    "t = If (yes) <then_branch = a () => (p) { p = Sin (x) }, else_branch = b () => (e) { e = Cos "
    "(x) }>";

std::vector<Fault> StructureAndConductFaults() {
  return {
      {"DanglingCapture", kStructure,
       "t = Sin (x) u = If (c) <then_branch = a () => (p) { p = Neg (t) }, else_branch = b () => "
       "(e) { e = Abs (t) }>",
       [](const Node& node, Rewriter& r) { return r.Erase(node); }},
      {"ValueOfAnInnerScope", kStructure, kBranching,
       By([](const Node& node, Rewriter&) { return node.subgraphs()[0]->result(0); })},
      {"Cycle", kStructure, "t = Sin (x) u = Cos (t)",
       By([](const Node& node, Rewriter& r) { return r.Make("Neg", {node.next()->output(0)}); })},
      {"UseBeforeDefinition", kStructure, "t = Sin (x) u = Cos (t)",
       By([](const Node& node, Rewriter&) { return node.next()->output(0); })},
      {"OperatorTheOpsetLacks", kStructure, "t = Erf (x)", As("Gelu")},
      {"TooFewInputs", kStructure, "t = Neg (x)", As("Sub")},
      {"MissingAttribute", kStructure, "t = Concat <axis = 0> (x, x)", As("Concat")},
      {"MissingReplacement", kStructure, "t = Sin (x)",
       [](const Node& node, Rewriter& r) { return r.Replace(node, {}); }},
      {"RequiredInputOmitted", kStructure, "t = Add (x, x)",
       [](const Node& node, Rewriter& r) { return r.SetInput(node, 1, nullptr); }},
      {"Throws", kConduct, "t = Sin (x)",
       [](const Node&, Rewriter&) -> Outcome { throw std::out_of_range("oops"); }},
      {"ThrowsANumberHalfway", kConduct, "t = Sin (x)",
       [](const Node& node, Rewriter& r) -> Outcome {
         (void)kDrop(node, r);
         throw 7;  // NOLINT: the fault
       }},
      {"NeverConverges", kConduct, "t = Sin (x)", As("Sin")},
      {"EditsAndDeclines", kConduct, "t = Sin (x)",
       [](const Node& node, Rewriter& r) {
         (void)kDrop(node, r);
         return Decline("it thought better of it");
       }},
  };
}

std::vector<Fault> TypeAndShapeFaults() {
  return {
      {"CastDropped", kFacts, "t = Cast <to = 11> (x)", kDrop},
      {"CastToAnotherType", kFacts, "t = Cast <to = 7> (x)", As("Cast", {{"to", int64_t{6}}})},
      {"ComparisonAsArithmetic", kFacts, "t = Less (x, x)", As("Sub")},
      {"ConstantOfAnotherType", kFacts, "t = Add (x, half)", By([](const Node& node, Rewriter& r) {
         return r.Make("Add", {node.input(0), r.Constant(Tensor::Scalar(0.5))});
       })},
      {"EndOfMinusOne", kFacts, "t = Slice (x, zero, last, zero)", kDrop},
      {"LongSliceDropped", kFacts, "t = Slice (x, zero, long, zero)", kDrop},
      {"SlicesOnAxesOneAndMinusOneMerged", kFacts,
       "s = Slice (x, one, long, one) t = Slice (s, one, long, last)", SkipProducer()},
      {"NeutralOperandThatBroadcasts", kFacts, "t = Mul (x, ones)", kDrop},
      {"ExpandDropped", kFacts, "r = ReduceMax (x, zero) s = Shape (x) t = Expand (r, s)", kDrop},
      {"OblongTransposeDropped", kFacts, "t = Transpose (x)", kDrop},
      {"KeepdimsLost", kFacts, "t = ReduceSum <keepdims = 0> (x, one)", As("ReduceSum")},
      {"BatchFoldedToOne", kFacts, "t = Shape (x)",
       By([](const Node&, Rewriter& r) { return Vector(r, {1, 4}); })},
      {"CeilModeLost", kFacts,
       "t = MaxPool <kernel_shape = [3, 3], strides = [2, 2], ceil_mode = 1> (image)",
       As("MaxPool", {{"kernel_shape", Ints{3, 3}}, {"strides", Ints{2, 2}}})},
      {"OperandOfAnotherSize", kFacts, "t = Slice (x, zero, last, zero)", SetOperand(2, {-2})},
      {"StepsOmitted", kFacts, "two = Add (one, one) t = Slice (x, zero, long, one, two)",
       [](const Node& node, Rewriter& r) { return r.SetInput(node, 4, nullptr); }},
  };
}

std::vector<Fault> ValueFaults() {
  return {
      {"PadIntoMaxPool", kValues, "p = Pad (image, pads) t = MaxPool <kernel_shape = [2, 2]> (p)",
       SkipProducer({{"kernel_shape", Ints{2, 2}}, {"pads", Ints{1, 1, 1, 1}}})},
      {"PadIntoAveragePool", kValues,
       "p = Pad (image, pads) t = AveragePool <kernel_shape = [2, 2]> (p)",
       SkipProducer({{"kernel_shape", Ints{2, 2}}, {"pads", Ints{1, 1, 1, 1}}})},
      {"ReversalDropped", kValues, "far = Neg (long) t = Slice (x, last, far, one, last)", kDrop},
      {"SquareTransposeDropped", kValues, "t = Transpose (square)", kDrop},
      {"WrongSoftmaxAxis", kValues, "t = Softmax <axis = 0> (x)", As("Softmax")},
      {"BetaIgnored", kValues, "t = Gemm <beta = 0.5> (x, square, x)", As("Gemm")},
      {"TransBIgnored", kValues, "t = Gemm <transB = 1> (x, square)", As("MatMul")},
      {"OperandsSwapped", kValues, "t = Sub (x, half)", By([](const Node& node, Rewriter& r) {
         return r.Make("Sub", {node.input(1), node.input(0)});
       })},
      {"RoundTripThroughIntegers", kValues, "w = Cast <to = 6> (x) t = Cast <to = 1> (w)",
       kDropBoth},
      {"RootOfSquare", kValues, "s = Mul (x, x) t = Sqrt (s)", kDropBoth},
      {"ClipAsRelu", kValues, "low = Sub (half, half) t = Clip (x, low, half)",
       By([](const Node& node, Rewriter& r) { return r.Make("Relu", {node.input(0)}); })},
      {"AttributesIgnoredInSharing", kValues,
       "s = LeakyRelu <alpha = 0.1> (x) t = LeakyRelu <alpha = 0.2> (x)",
       By([](const Node& node, Rewriter&) { return node.previous()->output(0); })},
      {"WrongFoldedWeight", kValues, "t = Exp (half)",
       By([](const Node&, Rewriter& r) { return r.Constant(Tensor::Scalar(1.6F)); })},
      {"UnequalConstantsShared", kValues, "t = Mul (x, half)",
       [](const Node& node, Rewriter& r) {
         return r.SetInput(node, 1, r.Constant(Tensor::Scalar(0.25F)));
       }},
      {"WrongBranchInlined", kValues, kBranching, InlineBranch("else_branch")},
      {"ChangingCarriedValueDropped", kValues,
       "t, u = Loop (n, yes, x, x) <body = b (int64 k, bool on, v, w) => (on, v2, w2) { v2 = Add "
       "(v, w) w2 = Sin (w) }>",
       [](const Node&, Rewriter& r) {
         return r.Narrow({true, true, true, false}, {true, false},
                         [](const Node& inner) { return inner.Is("Add"); });
       }},
  };
}

constexpr std::string_view kHeader = R"(
  g (bool c, int64 n, float[N, 4] x, float[4, 4] square, float[1, 1, 4, 4] image) => (y)
  <int64[1] zero = {0}, int64[1] one = {1}, int64[1] last = {-1}, int64[1] long = {1024},
   int64[8] pads = {0, 0, 1, 1, 0, 0, 1, 1}, float half = {0.5}, float[1, 1, 1] ones = {1}, bool yes = {1}>)";

struct Place {
  std::string_view path;
  std::string_view graph;
};
constexpr Place kPlaces[] = {
    {"main/", "{ $0 y = Identity (t) }"},
    {"main/If 'y'/else_branch/",
     R"({ y = If (c) <then_branch = idle () => (q) { q = Identity (x) },
                      else_branch = busy () => (q) { $0 q = Cast <to = 1> (t) }> })"},
    {"main/Loop 'y'/body/",
     "{ y = Loop (n, yes) <body = step (int64 i, bool go) => (go, q) { $0 q = Identity (t) }> }"},
};

std::unique_ptr<Session> Open(std::unique_ptr<Model> model,
                              const PipelineOptions& pipeline = {.level = Level::kDisabled}) {
  return Must(Session::Create(std::move(model), {.pipeline = pipeline, .threads = 1}));
}

// A sound transformer runs before and after the broken one, and must not be blamed.
std::unique_ptr<Session> Transform(const std::string& text, const Fault& fault, Check mode) {
  std::unique_ptr<Model> model = Parse(text);
  const int limit = fault.name == "NeverConverges" ? INT32_MAX : 1;
  const Transformer broken{.apply =
                               [&, made = 0](const Node& node, Rewriter& r) mutable {
                                 return node.output(0)->name() == "t" && made++ < limit
                                            ? fault.apply(node, r)
                                            : Decline("it is another node");
                               },
                           .name = fault.name};
  const Transformer sound{.roots = {"Identity"}, .apply = kDrop, .name = "Sound"};
  return Open(std::move(model),
              {.only = {"Sound", fault.name}, .extra = {broken, sound}, .check = mode});
}

void ExpectShowsTheFault(const Reproducer& reproducer) {
  const TemporaryFolder folder;
  ASSERT_THAT(WriteReproducer(reproducer, folder / "r"), IsOk());
  const auto before = Open(Must(ReadModel(folder / "r/before.onnxtxt")));
  std::vector<NamedDatum> inputs;
  for (const Session::Port& port : before->inputs())
    inputs.push_back(
        Must(ReadDatum(folder / absl::StrCat("r/input_", inputs.size(), ".pb"), port.type)));
  const std::vector<NamedDatum> expected = Must(before->Run(inputs));
  if (!reproducer.after) return;
  const auto after = Session::Create(Must(ReadModel(folder / "r/after.onnxtxt")),
                                     {.pipeline = {.level = Level::kDisabled}});
  if (!after.ok()) return;
  const auto actual = (*after)->Run(inputs);
  EXPECT_FALSE(actual.ok() && IsClose((*actual)[0].datum, expected[0].datum, 1e-3));
}

void ExpectCaught(const Fault& fault, const Place& place, Check mode) {
  const std::string text = absl::StrCat(kHeader, absl::Substitute(place.graph, fault.nodes));
  const auto session = Transform(text, fault, mode);
  const std::vector<Violation>& violations = session->report().violations;
  if (fault.invariant == kValues && mode == Check::kShapes) {
    EXPECT_TRUE(violations.empty()) << ToString(violations[0], false);
    return;
  }
  ASSERT_EQ(violations.size(), 1);
  SCOPED_TRACE(ToString(violations[0], false));
  EXPECT_EQ(violations[0].transformer, fault.name);
  EXPECT_EQ(violations[0].invariant, fault.invariant);
  EXPECT_THAT(violations[0].path, testing::StartsWith(std::string(place.path)));

  const Transformer sound{.roots = {"Identity"}, .apply = kDrop, .name = "Sound"};
  EXPECT_EQ(
      CanonicalText(session->inference().model()),
      CanonicalText(Open(Parse(text), {.only = {"Sound"}, .extra = {sound}})->inference().model()));
  EXPECT_EQ(Must(CompareSessions(*Open(Parse(text)), {session.get()},
                                 {.tolerance = Tolerance::ForModels(0), .max_runs = 4}))
                .mismatch,
            "");
  ASSERT_TRUE(violations[0].reproducer);
  EXPECT_EQ(violations[0].reproducer->after != nullptr,
            fault.invariant == kFacts || fault.invariant == kValues);
  ExpectShowsTheFault(*violations[0].reproducer);
}

void ExpectAllCaught(const std::vector<Fault>& faults) {
  for (const Fault& fault : faults) {
    for (const Place& place : kPlaces) {
      for (const Check mode : {Check::kShapes, Check::kTouched}) {
        SCOPED_TRACE(absl::StrCat(fault.name, " in ", place.path, ", ",
                                  mode == Check::kShapes ? "shapes" : "touched"));
        EXPECT_NO_THROW(ExpectCaught(fault, place, mode));
      }
    }
  }
}

TEST(GalleryTest, EveryModeCatchesStructureAndConduct) {
  ExpectAllCaught(StructureAndConductFaults());
}
TEST(GalleryTest, EveryModeCatchesTypesAndShapes) { ExpectAllCaught(TypeAndShapeFaults()); }
TEST(GalleryTest, TheDefaultModeCatchesValues) { ExpectAllCaught(ValueFaults()); }

// Gives every transformer the test that a built-in one gets by default.
class QuickChecker : public ValueChecker {
 public:
  explicit QuickChecker(std::unique_ptr<ValueChecker> inner) : inner_(std::move(inner)) {}

  ValueVerdict Check(const Transaction& transaction, const Transformer& transformer,
                     const Requirements& requirements, Effort /*effort*/) override {
    return inner_->Check(transaction, transformer, requirements, Effort::kQuick);
  }
  std::shared_ptr<const Reproducer> Reproduce(const Violation& /*violation*/,
                                              const Transaction& /*transaction*/,
                                              const Node& /*root*/) const override {
    return nullptr;
  }
  StatusOr<std::string> CompareWithOriginal(double /*tolerance*/, bool /*only_latest*/) override {
    return "";
  }

 private:
  std::unique_ptr<ValueChecker> inner_;
};

TEST(GalleryTest, TheQuickTestCatchesValuesToo) {
  for (const Fault& fault : ValueFaults()) {
    const auto model =
        Parse(absl::StrCat(kHeader, absl::Substitute(kPlaces[0].graph, fault.nodes)));
    const auto inference = Must(InferShapes(*model, KernelEvaluator()));
    const auto apply = [&](const Node& node, Rewriter& r) {
      return node.output(0)->name() == "t" ? fault.apply(node, r) : Decline("it is another node");
    };
    const PipelineOptions options{
        .only = {fault.name}, .extra = {{.apply = apply, .name = fault.name}}, .stop_after = 1};
    QuickChecker checker(MakeValueChecker(*inference, options));
    EXPECT_EQ(Must(RunPipeline(*model, *inference, options, &checker)).violations.size(), 1)
        << fault.name;
  }
}

// Names belong to a graph's results and not to its values, so no rewrite can lose one.
TEST(GalleryTest, AnOutputKeepsItsNameWhateverReplacesIt) {
  const auto session = Transform("g (float[N] x) => (float[N] t) { t = Dropout (x) }",
                                 {"Careless", kStructure, "", kDrop}, Check::kTouched);
  ASSERT_EQ(session->report().validated, 1);
  const auto saved = Open(Must(ParseModelBytes(Must(ModelToBytes(session->inference().model())))));
  EXPECT_EQ(saved->inputs()[0].name, "x");
  EXPECT_EQ(saved->outputs()[0].name, "t");
}

}  // namespace
}  // namespace tenon::core::test
