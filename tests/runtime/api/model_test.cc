#include <filesystem>

#include "tests/runtime/api/support.h"

namespace tenon {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;
using testing::Not;

const std::string& Chain() {
  static const auto& text =
      *new std::string(WithImports("g (float[N, 2] x) => (float[N, 2] y) { a = Relu (x)  b = "
                                   "Identity (a)  c = Neg (b)  y = Abs (c) }"));
  return text;
}

fs::path EmptyFolder() {
  const fs::path folder =
      fs::path(testing::TempDir()) / testing::UnitTest::GetInstance()->current_test_info()->name();
  fs::remove_all(folder);
  fs::create_directories(folder);
  return folder;
}

TEST(ApiModelTest, ListsTensorsAndRewrites) {
  const Model model = Take(Optimize(Source::Text(Chain()), SessionOptions().ListRewrites()));
  EXPECT_EQ(model.stats_before().ops.at("Identity"), 1);
  EXPECT_FALSE(model.stats_after().ops.contains("Identity"));
  EXPECT_THAT(model.report().rewrites,
              ElementsAre(Field(&Attempt::transformer, "IdentityElimination")));
  const std::vector<TensorInfo> tensors = Take(model.Tensors());
  ASSERT_EQ(tensors.size(), 3);
  EXPECT_EQ(ToString(tensors[0].type), "float[N, 2]");
  EXPECT_TRUE(tensors[0].is_exact);
}

TEST(ApiModelTest, ReadsTheInterfaceAsItIsDeclared) {
  const std::string broken = WithImports(
      "g (float[N, 2] x, int64 k) => (float[rows, ?] y) <int64 k = {1}> { y = Neg (nowhere) }");
  const Interface declared = Take(ReadInterface(Source::Text(broken)));
  EXPECT_THAT(declared.inputs,
              ElementsAre(Field(&Port::has_default, false), Field(&Port::has_default, true)));
  EXPECT_EQ(ToString(declared.outputs.at(0).type), "float[rows, ?]");

  const Model model = Take(InferShapes(Source::Text(Chain())));
  const fs::path path = EmptyFolder() / "chain.onnx";
  ASSERT_TRUE(model.Save(path).ok());
  const std::string bytes = Take(model.ToBytes());
  for (const Source& source : {Source(path), Source::Bytes(bytes)})
    EXPECT_EQ(ToString(Take(ReadInterface(source)).inputs.at(0).type), "float[N, 2]");
  EXPECT_THAT(
      ReadInterface(Source::Bytes(std::string_view(bytes).substr(0, 20))).status().message(),
      HasSubstr("truncated"));
}

TEST(ApiModelTest, CutsAndConvertsAModelInMemory) {
  const auto options = SessionOptions().CutAt({"b"}).OutputsOnly({"c"}).SetOpset(21);
  const Model model = Take(Optimize(Source::Text(Chain()), options));
  EXPECT_THAT(model.inputs(), ElementsAre(Field(&Port::name, "b")));
  EXPECT_EQ(model.nodes_after(), 1);
  EXPECT_THAT(Take(model.ToText()), HasSubstr(R"("" : 21)"));
  const std::string bytes = Take(Take(InferShapes(Source::Text(Chain()))).ToBytes());
  const Session session = Take(Session::Create(Source::Bytes(bytes), options));
  EXPECT_THAT(Floats(Take(session.Run({{"b", Tensor::Copy({1, 2}, {1.0F, -2.0F})}}))[0]),
              ElementsAre(-1, 2));
}

TEST(ApiModelTest, ConvertsForATargetAndSaysWhatItCosts) {
  const std::string text = R"(<ir_version: 10, opset_import: ["" : 21, "com.microsoft" : 1]>
      g (float[1, 2] x, float gain) => (float[1, 2] y) <float[2, 2] w = {1, 2, 3, 4}> {
        p = com.microsoft.FusedMatMul (x, w)  y = Mul (p, gain) })";
  const auto options = SessionOptions()
                           .SetValue("gain", Tensor::Scalar<int64_t>(2))
                           .SetInputShape("x", {"N", 2})
                           .StandardOps()
                           .SetOpset(13)
                           .SetPrecision(DType::kFloat16);
  const Model model = Take(Optimize(Source::Text(text), options));
  EXPECT_THAT(Take(model.ToText()), AllOf(HasSubstr("float16"), Not(HasSubstr("com.microsoft"))));
  EXPECT_LT(model.report().precision_error.value_or(1), 1e-2);
  EXPECT_EQ(Take(model.Info()).flops, Extent("8 * N"));
  const Session session = Take(Session::Create(Source::Text(text), options));
  const Tensor x = Tensor::Copy({2, 2}, {1.0F, 0.0F, 0.0F, 1.0F});
  EXPECT_THAT(Floats(Take(session.Run({{"x", x}}))[0]), ElementsAre(2, 4, 6, 8));
  EXPECT_THAT(SessionOptions().SetPrecision(DType::kInt8).status().message(),
              HasSubstr("float16 or float, not int8"));
}

TEST(ApiModelTest, SuggestsRemediesInWordsOrAsTheApplicationSpellsThem) {
  const std::string message = Take(InferShapes(Source::Text(Chain()))).RequireStatic().message();
  EXPECT_THAT(message, HasSubstr("set the dim 'N'"));
  EXPECT_THAT(message, Not(HasSubstr("--")));
  SessionOptions options;
  options.SetRemedyFormat(
      [](const std::vector<Remedy>& remedies) { return "pin:" + remedies.at(0).subject; });
  EXPECT_THAT(Take(InferShapes(Source::Text(Chain()), options)).RequireStatic().message(),
              HasSubstr("pin:N"));
  EXPECT_TRUE(
      Take(InferShapes(Source::Text(Chain()), options.SetDim("N", 3))).RequireStatic().ok());
}

TEST(ApiModelTest, DiffNamesTheFirstTensorThatDiverges) {
  const Difference same = Take(Diff(Source::Text(Chain()), Source::Text(Chain())));
  EXPECT_GT(same.agreed_on.size(), 16);
  EXPECT_EQ(same.mismatch + same.not_compared, "");
  std::string other = Chain();
  other.replace(other.find("Relu"), 4, "Tanh");
  EXPECT_THAT(Take(Diff(Source::Text(Chain()), Source::Text(other))).mismatch,
              HasSubstr("diverges is 'a'"));
}

TEST(ApiModelTest, WritesAReproducerThatShowsTheFault) {
  const fs::path folder = EmptyFolder();
  SessionOptions options;
  options.SetCheck(Check::kNumeric).WriteReproducers(folder).SetLogger([](auto, auto) {});
  options.AddTransformer("DropNeg", {"Neg"}, [](Node neg, Rewriter& rewriter) {
    return rewriter.Replace(neg.output(0), neg.input(0));
  });
  EXPECT_THAT(Take(Optimize(Source::Text(Chain()), options)).violations(),
              ElementsAre(Field(&Violation::invariant, "values")));
  const fs::path files = folder / "1-DropNeg";
  EXPECT_NE(Take(Diff(files / "before.onnxtxt", files / "after.onnxtxt")).mismatch, "");
  EXPECT_EQ(Take(ReadDatum(files / "input_0.pb")).datum.tensor().dtype(), DType::kFloat);
}

TEST(ApiModelTest, AProfileOutlivesItsSession) {
  Profile profile;
  {
    const Session session = Take(Session::Create(Source::Text(Chain())));
    for (int run = 0; run < 2; ++run)
      Take(session.Run(Take(session.CompleteRandomly()), {}, {}, &profile));
  }
  const std::vector<Profile::Total> totals = Take(profile.Totals());
  ASSERT_EQ(totals.size(), 3);
  EXPECT_EQ(totals[0].calls, 2);
  const fs::path trace = EmptyFolder() / "trace.json";
  ASSERT_TRUE(profile.WriteTrace(trace).ok());
  EXPECT_GT(fs::file_size(trace), 100);
}

}  // namespace

}  // namespace tenon
