// What the fuzzers have found.
#include "runtime/checking/checked_pipeline.h"
#include "runtime/execution/kernel_evaluator.h"
#include "runtime/testing/transformer_check.h"
#include "tests/support/lowering_fixture.h"
#include "tests/support/operator_cases.h"
#include "tests/support/running.h"

namespace tenon::core::test {
namespace {

TEST(FindingsTest, ReadingAnOutputThatItsKernelDoesNotMakeIsAnError) {
  const auto session = Must(Session::Create(ParseLowered(R"(
    g (float[1, 1] x) => (float[?, ?] y) {
      first, second = com.microsoft.FusedMatMul (x, x)
      y = Add (first, second)
    })")));
  EXPECT_THAT(session->Run({{"x", ParseTensor("float[1, 1] {2}")}}),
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
  EXPECT_THAT(read(R"(y = tenon.ChannelsFirst (""))"), FailsWith("its input 0 is missing"));
  EXPECT_THAT(read("a, b = tenon.ChannelsFirst (x)"), FailsWith("its number of outputs is 2"));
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
  Must(RunCheckedPipeline(*model, *Must(InferShapes(*model, KernelEvaluator())), {}));
  EXPECT_EQ(Must(ParseModelBytes(Must(ModelToBytes(*model))))->opset(), 20);
}

TEST(FindingsTest, AnOperatorWithoutAKernelStillRunsAfterAChangeOfLayout) {
  const auto session = Must(Session::Create(Parse(R"(
    g (float[1, 1, 2] x) => (y) <float[2, 1, 1] w = {1, -3}> { c = Conv (x, w) y = Softsign (c) })"),
                                            CheckedOptions(Level::kAll)));
  EXPECT_TRUE(IsClose(Must(session->Run({{"x", ParseTensor("float[1, 1, 2] {1, 3}")}}))[0].datum,
                      ParseTensor("float[1, 2, 2] {0.5, 0.75, -0.75, -0.9}")));
}

TEST(FindingsTest, AQuantizedOperatorIsSpelledOutBesideAnOldOpset) {
  const auto session = Must(Session::Create(Parse(R"(
    g (uint8[2] x) => (y) <float s = {1}, uint8 z = {0}> {
      y = com.microsoft.QLinearAdd (x, s, z, x, s, z, s, z)
    })",
                                                  6)));
  EXPECT_TRUE(session->report().violations.empty());
  EXPECT_TRUE(IsClose(Must(session->Run({{"x", ParseTensor("uint8[2] {1, 3}")}}))[0].datum,
                      ParseTensor("uint8[2] {2, 6}")));
}

TEST(FindingsTest, LabelEncoderRefusesValuesOfTwoTypes) {
  EXPECT_THAT(Session::Create(Must(ParseModelText(R"(
    <ir_version: 9, opset_import: ["ai.onnx.ml" : 4]>
    g (float[1] x) => (y) {
      y = ai.onnx.ml.LabelEncoder <keys_floats = [1.0], values_floats = [2.0], values_int64s = [3]> (x)
    })"))),
              FailsWith("it has several lists of values"));
}

TEST(FindingsTest, OptionalFailsWhenItRunsAsItsRuleSays) {
  EXPECT_THAT(RunNodeOn("y = Optional ()", {}),
              FailsWith("it has neither an input nor the attribute 'type'"));
}

}  // namespace
}  // namespace tenon::core::test
