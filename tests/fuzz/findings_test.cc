// What the fuzzers have found.
#include "runtime/kernel_evaluator.h"
#include "tests/support/lowering_fixture.h"
#include "tests/support/running.h"

namespace tenon::core::test {
namespace {

TEST(FindingsTest, ReadingAnOutputThatItsKernelDoesNotMakeIsAnError) {
  const auto session = Must(Session::Create(ParseLowered(R"(
    g (float[1, 1, 2] x) => (float[?, ?, ?] y) {
      first, second = com.microsoft.Gelu (x)
      y = Add (first, second)
    })")));
  EXPECT_THAT(session->Run({{"x", ParseTensor("float[1, 1, 2] {1, 2}")}}),
              FailsWith("its input 1 was never produced"));
}

TEST(FindingsTest, GatherNdRefusesATupleLengthThatWouldOverflow) {
  const auto model = Parse(
      "g (float[N, 2] x, int64[N, 9223372036854775807] i) => (y) { y = GatherND <batch_dims = 1> "
      "(x, i) }");
  EXPECT_THAT(InferShapes(*model, KernelEvaluator()), FailsWith("do not fit its inputs"));
}

TEST(FindingsTest, AnOwnOperatorInAFileNeedsAnInputAndAnOutput) {
  const auto read = [](std::string_view node) {
    return ParseModelText(WithHeader(
        absl::StrCat("g (float[2, 3] x, float[3, 5] w) => () {", node, "}"), 18, {"tenon"}));
  };
  EXPECT_THAT(read(R"(y = tenon.ChannelsFirst (""))"), FailsWith("its first input is missing"));
  EXPECT_THAT(read(" = tenon.Linear (x, w)"), FailsWith("its number of outputs is 0"));
}

TEST(FindingsTest, SavingImportsTheDefaultDomainIfItAddsAnIdentity) {
  const auto model = Must(ParseModelText(R"(
    <ir_version: 9, opset_import: ["ai.onnx.ml" : 4]>
    g (float[5] x) => (float[5] a, float[5] b) {
      a = ai.onnx.ml.Binarizer (x)
      b = ai.onnx.ml.Binarizer (x)
    })"));
  EXPECT_EQ(Must(ParseModelBytes(Must(ModelToBytes(*model))))->opset(), 0);
  Must(RunPipeline(*model, *Must(InferShapes(*model, KernelEvaluator())), {}));
  EXPECT_EQ(Must(ParseModelBytes(Must(ModelToBytes(*model))))->opset(), 20);
}

}  // namespace
}  // namespace tenon::core::test
