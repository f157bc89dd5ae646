#include "graph/onnx/model_io.h"

#include "graph/files/file.h"
#include "graph/ir/editor.h"
#include "graph/onnx/model_stats.h"
#include "tests/support/models.h"

namespace tenon::core::test {
namespace {

std::unique_ptr<Model> Reload(const Model& model) {
  return Must(ParseModelBytes(Must(ModelToBytes(model))));
}

TEST(ModelIoTest, SortsNodesIncludingThroughCaptures) {
  const auto model = Parse(R"(
    g (bool c, float[2] x) => (float[2] y) {
      y = If (c) <then_branch = t () => (p) { p = Neg (b) }, else_branch = e () => (q) { q = Abs (x) }>
      b = Cos (a)
      a = Sin (x)
    })");
  std::vector<std::string> order;
  for (const Node& node : model->graph().nodes()) order.push_back(node.op().name());
  EXPECT_THAT(order, testing::ElementsAre("Sin", "Cos", "If"));
}

TEST(ModelIoTest, NamesWhatIsWrongWithAGraph) {
  const auto load = [](std::string_view nodes, int opset = kDefaultOpset) {
    return TryParse(absl::StrCat("g (float[2] x) => (float[2] y) {", nodes, "}"), opset);
  };
  EXPECT_THAT(load("y = Add (x, ghost)"),
              FailsWith("main/Add 'y': its input 'ghost' is not defined"));
  EXPECT_THAT(load("a = Add (x, y) y = Neg (a)"), FailsWith("cycle"));
  EXPECT_THAT(load("y = Sin (x) y = Cos (x)"), FailsWith("'y' is defined twice"));
  EXPECT_THAT(load("a = Sin (x)"), FailsWith("nothing produces its output 'y'"));
  EXPECT_THAT(load("y = Concat (x, x)"), FailsWith("the attribute 'axis' is missing"));
  EXPECT_THAT(load("y = Concat <axis = 0.5> (x, x)"), FailsWith("must be of type integer"));
  EXPECT_THAT(load("y = ReduceSum <keepdims = 2> (x)"), FailsWith("must be 0 or 1, not 2"));
  EXPECT_THAT(load("y = Add (x)"), FailsWith("its number of inputs is 1, and must be 2"));
  EXPECT_THAT(load("y = Gelu (x)"), FailsWith("Gelu does not exist in opset 18"));
  EXPECT_THAT(load("y = Add (x, x)", 6), FailsWith("too old"));
  EXPECT_THAT(load("y = Neg (x)", 99), FailsWith("opset 99, which is too far past"));
  EXPECT_THAT(load("y = Neg (x)", 0), FailsWith("opset 0, which does not exist"));
}

TEST(ModelIoTest, NamesAFileThatIsNotAModel) {
  EXPECT_THAT(ParseModelBytes(""), FailsWith("empty"));
  EXPECT_THAT(ParseModelBytes("version https://git-lfs.github.com/spec/v1\n"),
              FailsWith("Git LFS"));
  EXPECT_THAT(ParseModelBytes("\n<!DOCTYPE HTML><p>404"), FailsWith("HTML"));
  EXPECT_THAT(ParseModelBytes("PK\x03\x04rest"), FailsWith("zip"));
  const std::string whole = Must(ModelToBytes(*Parse("g (float x) => (float y) { y = Neg (x) }")));
  EXPECT_THAT(ParseModelBytes(whole.substr(0, whole.size() / 2)), FailsWith("truncated"));
}

TEST(ModelIoTest, SavingGivesEachNodeANameOfItsOwn) {
  const auto saved = Reload(
      *Parse("g (float x) => (float y) { [n] a = Neg (x) [n] b = Abs (a) [n_1] y = Sin (b) }"));
  EXPECT_EQ(FindProducer(*saved, "a").name(), "n");
  EXPECT_EQ(FindProducer(*saved, "b").name(), "n_2");
  EXPECT_EQ(FindProducer(*saved, "y").name(), "n_1");
}

TEST(ModelIoTest, RefusesAFunctionThatCallsItself) {
  EXPECT_THAT(TryParse(R"(
    <ir_version: 10, opset_import: ["" : 18, "f" : 1]>
    g (float x) => (float y) { y = f.Again (x) }
    <domain: "f", opset_import: ["f" : 1]>
    Again (a) => (b) { b = f.Again (a) })"),
              FailsWith("the function 'Again' calls itself"));
}

TEST(ModelIoTest, AnInitializerThatIsAnInputIsConstantOnlyBeforeIrVersion4) {
  const std::string graph = "g (float[1] x, float[1] w = {2}) => (float[1] y) { y = Mul (x, w) }";
  EXPECT_FALSE(FindValue(*Parse(graph), "w")->is_constant());
  const auto old = Parse("<ir_version: 3, opset_import: [\"\" : 8]>" + graph);
  EXPECT_TRUE(FindValue(*old, "w")->is_constant());
  EXPECT_THAT(Must(ModelToText(*old)), testing::HasSubstr("(float[1] x, float[1] w)"));
}

TEST(ModelIoTest, SavingAddsAnIdentityOnlyWhereAnOutputNeedsOne) {
  const auto model = Parse(
      "g (float[2] x) => (float[2] a, float[2] b, float[2] c) { a = Sin (x) b = Cos (x) c = Neg "
      "(x) }");
  Editor editor(*model, Editor::Journal::kOff);
  const Node& results = model->graph().return_node();
  editor.SetInput(results, 0, FindValue(*model, "x"));
  editor.SetInput(results, 1, FindValue(*model, "a"));
  editor.SetInput(results, 2, FindValue(*model, "a"));
  const auto saved = Reload(*model);
  EXPECT_EQ(CountModel(*model).ops.at("Identity"), 2);
  EXPECT_TRUE(FindProducer(*saved, "a").Is("Identity"));
  EXPECT_TRUE(FindProducer(*saved, "b").Is("Sin"));
  EXPECT_TRUE(FindProducer(*saved, "c").Is("Identity"));
}

TEST(ModelIoTest, AnInnerNameNeverHidesACapturedValue) {
  const auto model = Parse(R"(
    g (bool c, float[2] x) => (float[2] y) {
      a = Sin (x)
      y = If (c) <then_branch = t () => (p) { b = Neg (x) p = Sub (a, b) }, else_branch = e () => (q) { q = Abs (x) }>
    })");
  Editor(*model, Editor::Journal::kOff).SetName(*FindValue(*model, "b"), "a");
  EXPECT_EQ(CanonicalText(*Reload(*model)), CanonicalText(*model));
}

TEST(ModelIoTest, TextKeepsEveryBit) {
  const auto model = Parse(R"(
    g (float[2] x) => (float[2] y)
    <float[3] f = {0.123456789, 1e-30, -inf}, double[1] d = {0.12345678901234567}, float16[2] h = {15361, 65535},
     int4[3] n = {33, 15}, uint64[1] u = {18446744073709551615}, string[1] s = {"a\"b"}, int8[1] i = {-3}> {
      y = LeakyRelu <alpha = 0.123456789> (x)
    })");
  EXPECT_EQ(Must(ModelToBytes(*Parse(Must(ModelToText(*model))))), Must(ModelToBytes(*model)));
}

TEST(ModelIoTest, AFloatAttributeIsPrintedWithADecimalPointButAStringIsLeftAlone) {
  const auto model = Parse(R"(g (float[2, 2] x) => (float[2, 2] y) {
    ["a\\\": float = 1,"] y = Gemm <alpha = -2.0, beta = 3.0> (x, x) })");
  EXPECT_THAT(
      Must(ModelToText(*model)),
      testing::HasSubstr(R"(: float = 1,"] y = Gemm <alpha: float = -2.0, beta: float = 3.0>)"));
}

TEST(ModelIoTest, AFailedSaveLeavesTheOldFile) {
  const TemporaryFolder folder;
  ASSERT_THAT(WriteFile(folder / "m.onnxtxt", "precious"), IsOk());
  const auto model = Parse("g (float x) => (float y) { y = Neg (x) }");
  // ONNX's text parser stops at a null character.
  Editor(*model, Editor::Journal::kOff)
      .AddConstant(model->graph(), std::string("a\0b", 3), Tensor::Scalar(1.0F));
  EXPECT_THAT(WriteModel(*model, folder / "m.onnxtxt"), FailsWith("save it as .onnx"));
  EXPECT_EQ(Must(MapFile(folder / "m.onnxtxt")).bytes, "precious");
}

class ExternalDataTest : public testing::Test {
 protected:
  StatusOr<std::unique_ptr<Model>> Load(std::string_view reference,
                                        const ReadOptions& options = {}) {
    RETURN_IF_ERROR(
        WriteFile(folder_ / "m.onnxtxt", absl::StrCat(R"(<ir_version: 10, opset_import: ["" : 18]>
        g (int8[2000] x) => (int8[2000] y) <int8[2000] w = [)",
                                                      reference, "]> { y = Add (x, w) }")));
    RETURN_IF_ERROR(WriteFile(folder_ / "w.bin", std::string(8, '\1') + std::string(2000, '\2')));
    return ReadModel(folder_ / "m.onnxtxt", options);
  }

  TemporaryFolder folder_;
};

TEST_F(ExternalDataTest, IsReadAndWrittenBesideTheModel) {
  const auto model = Must(Load(R"("location": "w.bin", "offset": "8")"));
  const TemporaryFolder other;
  ASSERT_THAT(WriteModel(*model, other / "out.onnx"), IsOk());
  EXPECT_EQ(std::filesystem::file_size(other / "out.onnx.data"), 2000);
  EXPECT_THAT(FindValue(*Must(ReadModel(other / "out.onnx")), "w")->tensor()->ToInts(),
              testing::Each(2));
}

TEST_F(ExternalDataTest, MustBeThereAndWholeAndInTheFolder) {
  EXPECT_THAT(Load(R"("location": "gone.bin")"),
              FailsWith("tensor 'w': external data 'gone.bin': no such file"));
  EXPECT_THAT(Load(R"("location": "w.bin", "offset": "9")"), FailsWith("too short"));
  EXPECT_THAT(Load(R"("location": "../w.bin")"), FailsWith("outside the model's folder"));
}

TEST_F(ExternalDataTest, MayBeAbsentWhenOnlyShapesAreWanted) {
  const auto model = Must(Load(R"("location": "gone.bin")", {.require_weights = false}));
  EXPECT_FALSE(FindValue(*model, "w")->tensor()->has_data());
  EXPECT_THAT(Must(ModelToText(*model)), testing::HasSubstr("gone.bin"));
}

}  // namespace
}  // namespace tenon::core::test
