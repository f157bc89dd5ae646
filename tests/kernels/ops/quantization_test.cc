#include "tests/support/operator_cases.h"

namespace tenon::core::test {
namespace {

using testing::HasSubstr;

template <class T>
Tensor Filled(const Shape& shape, int64_t size, T value) {
  return Tensor::Of<T>(shape, std::vector<T>(size, value));
}

TEST(QuantizationKernelTest, RoundsHalvesToEvenAndSaturates) {
  EXPECT_EQ(RunNode("y = QuantizeLinear (x, s, z)",
                    {"float[5] {1, 3, -1, 1e30, -1e30}", "float {2}", "int8 {1}"}, 10),
            "int8[5] {1, 3, 1, 127, -128}");
  EXPECT_EQ(RunNode("y = QuantizeLinear <output_dtype = 22> (x, s)",
                    {"float[3] {-99, 3, 99}", "float {1}"}, 21),
            "int4[3] {-8, 3, 7}");
}

TEST(QuantizationKernelTest, DividesInTheTypeOfTheScale) {
  // The scale is 1, and the nearest float16 to 2049 is 2048.
  const std::vector<std::string_view> inputs = {"float {2049}", "float16 {15360}", "int16 {0}"};
  EXPECT_EQ(RunNode("y = QuantizeLinear (x, s, z)", inputs, 23), "int16[] {2048}");
  EXPECT_EQ(RunNode("y = QuantizeLinear <precision = 1> (x, s, z)", inputs, 23), "int16[] {2049}");
}

TEST(QuantizationKernelTest, PoolsWithChannelsLast) {
  const std::vector<std::string_view> inputs = {"uint8[1, 2, 2] {1, 10, 3, 30}", "float {1}",
                                                "uint8 {0}", "float {2}", "uint8 {0}"};
  EXPECT_EQ(
      RunNode("y = com.microsoft.QLinearGlobalAveragePool <channels_last = 1> (x, sx, zx, sy, zy)",
              inputs),
      "uint8[1, 1, 2] {1, 10}");
  EXPECT_EQ(RunNode("y = com.microsoft.QLinearAveragePool <channels_last = 1, kernel_shape = [2]> "
                    "(x, sx, zx, sy, zy)",
                    inputs),
            "uint8[1, 1, 2] {1, 10}");
}

TEST(QuantizationKernelTest, APoolMayCountTapsPastThePadding) {
  EXPECT_EQ(RunNode(R"(y = com.microsoft.QLinearAveragePool <kernel_shape = [2], strides = [2],
                         ceil_mode = 1, count_include_pad = 1> (x, sx, zx, sy))",
                    {"uint8[1, 1, 3] {8, 8, 8}", "float {1}", "uint8 {0}", "float {1}"}),
            "uint8[1, 1, 2] {8, 4}");
}

TEST(QuantizationKernelTest, ScalesLieAlongAnAxisOrInBlocks) {
  const std::string_view x = "int8[2, 3] {1, 1, 1, 2, 2, 2}";
  EXPECT_EQ(RunNode("y = DequantizeLinear <axis = 0> (x, s)", {x, "float[2] {1, 10}"}),
            "float[2, 3] {1, 1, 1, 20, 20, 20}");
  EXPECT_EQ(
      RunNode("y = DequantizeLinear <block_size = 2> (x, s)", {x, "float[2, 2] {1, 2, 3, 4}"}, 21),
      "float[2, 3] {1, 1, 2, 6, 6, 8}");
  EXPECT_EQ(RunNode("y = DequantizeLinear (x, s)", {"int8[0, 2] {}", "float[2] {1, 2}"}),
            "float[0, 2] {}");
  EXPECT_THAT(RunNode("y = DequantizeLinear (x, s)", {x, "float[2] {1, 10}"}),
              HasSubstr("does not fit axis 1 of [2, 3]"));
  EXPECT_THAT(
      RunNode("y = DequantizeLinear <block_size = 2> (x, s)", {x, "float[2, 1] {1, 2}"}, 21),
      HasSubstr("must be [2, 2]"));
}

TEST(QuantizationKernelTest, ZerosGetAUsableScale) {
  EXPECT_EQ(RunNode("y, s, z = DynamicQuantizeLinear (x)", {"float[2] {0, 0}"}),
            "uint8[2] {0, 0}; float[] {1}; uint8[] {0}");
}

TEST(QuantizationKernelTest, LongSumsAreExact) {
  const auto run = [](std::string_view node, const Shape& a, const Shape& b, int64_t size) {
    return Must(RunNodeOn(node, {Filled<uint8_t>(a, size, 255), Filled<uint8_t>(b, size, 255)}))[0]
        .ToInts();
  };
  constexpr int64_t kSquare = int64_t{255} * 255;
  EXPECT_EQ(run("y = MatMulInteger (a, b)", {1, 3001}, {3001, 1}, 3001), Ints{3001 * kSquare});
  EXPECT_EQ(run("y = ConvInteger <group = 2> (a, b)", {1, 602, 3}, {2, 301, 3}, 1806),
            Ints(2, 903 * kSquare));
  EXPECT_EQ(run("y = ConvInteger (a, b)", {1, 1, 3001}, {1, 1, 3001}, 3001), Ints{3001 * kSquare});
}

TEST(QuantizationKernelTest, ZeroPointsMayVaryByRowAndColumn) {
  EXPECT_EQ(RunNode("y = MatMulInteger (a, b, za, zb)", {"uint8[2, 1] {5, 5}", "int8[1, 2] {7, 7}",
                                                         "uint8[2] {1, 2}", "int8[2] {-3, 6}"}),
            "int32[2, 2] {40, 4, 30, 3}");
  EXPECT_EQ(RunNode("y = MatMulInteger (a, b)", {"uint8[1, 0] {}", "int8[0, 2] {}"}),
            "int32[1, 2] {0, 0}");
  EXPECT_THAT(RunNode("y = MatMulInteger (a, b)", {"uint8[1, 1] {1}", "int8[2, 1] {1, 2}"}),
              HasSubstr("inner dims"));
}

TEST(QuantizationKernelTest, ConvolutionPadsWithTheZeroPoint) {
  EXPECT_EQ(RunNode("y = QLinearConv <pads = [1, 0]> (x, sx, zx, w, sw, zw, sy, zy, b)",
                    {"uint8[1, 1, 1] {12}", "float {1}", "uint8 {10}", "int8[2, 1, 1] {3, 3}",
                     "float[2] {1, 2}", "int8[2] {0, 1}", "float {2}", "uint8 {100}",
                     "int32[2] {2, -1}"}),
            "uint8[1, 2, 2] {101, 104, 99, 103}");
  EXPECT_THAT(RunNode("y = QLinearConv (x, sx, zx, w, sw, zw, sy, zy, b)",
                      {"uint8[1, 1, 1] {12}", "float {1}", "uint8 {0}", "uint8[2, 1, 1] {3, 3}",
                       "float {1}", "uint8 {0}", "float {1}", "uint8 {0}", "int32[1] {2}"}),
              testing::HasSubstr("must be [2]"));
}

TEST(QuantizationKernelTest, QGemmGivesFloatsWithoutAnOutputScale) {
  EXPECT_EQ(RunNode("y = com.microsoft.QGemm <transB = 1, alpha = 2.0> (a, sa, za, b, sb, zb, c)",
                    {"uint8[1, 2] {2, 3}", "float {0.5}", "uint8 {1}", "int8[2, 2] {1, 2, 3, 4}",
                     "float[2] {1, 10}", "int8[2] {0, 0}", "int32[2] {1, 1}"}),
            "float[1, 2] {6, 120}");
}

TEST(QuantizationKernelTest, WrapsStandardOperators) {
  EXPECT_EQ(RunNode("y = com.microsoft.QLinearAdd (a, sa, za, b, sb, zb, sy)",
                    {"int8[2] {1, 100}", "float {2}", "int8 {1}", "int8 {3}", "float {1}",
                     "int8 {0}", "float {1}"}),
            "int8[2] {3, 127}");
  EXPECT_EQ(RunNode("y = com.microsoft.QLinearConcat <axis = 0> (sy, zy, a, sa, za, b, sb, zb)",
                    {"float {1}", "uint8 {1}", "uint8[1] {4}", "float {2}", "uint8 {0}",
                     "uint8[1] {4}", "float {1}", "uint8 {2}"}),
            "uint8[2] {9, 3}");
  EXPECT_THAT(RunNode("y = com.microsoft.QLinearSigmoid (x, sx)", {"uint8 {1}", "float {1}"}),
              HasSubstr("its input 3 is missing"));
  EXPECT_THAT(RunNode("y = com.microsoft.QLinearSigmoid (x, sx, zx, sy)",
                      {"float {1}", "float {1}", "uint8 {0}", "float {1}"}),
              HasSubstr("must be int8 or uint8"));
}

TEST(QuantizationKernelTest, UnpacksBlockedWeights) {
  const std::string_view node =
      "y = com.microsoft.MatMulNBits <K = 2, N = 1, bits = 4, block_size = 16> (a, b, s)";
  EXPECT_EQ(RunNode(node, {"float[1, 2] {1, 10}", "uint8[1, 1, 8] {169, 0, 0, 0, 0, 0, 0, 0}",
                           "float[1] {2}"}),
            "float[1, 1] {42}");
  EXPECT_THAT(RunNode(node, {"float[1, 2] {1, 10}", "uint8[1] {169}", "float[1] {2}"}),
              HasSubstr("B must be 8 uint8"));
}

TEST(QuantizationRuleTest, FollowsTheStandardOperators) {
  EXPECT_EQ(InferY("float[N, C] x, float[3] s", "y = QuantizeLinear (x, s)"), "uint8[N, 3]");
  EXPECT_EQ(InferY("uint8[N, 1, H] x, int8[4, 1, 3] w", "y = ConvInteger (x, w)"),
            "int32[N, 4, H - 2]");
  EXPECT_EQ(InferY("float[B, S, 4] a, int8[4, 5] b, float s",
                   "y = com.microsoft.DynamicQuantizeMatMul (a, b, s)"),
            "float[B, S, 5]");
  EXPECT_EQ(InferY("int8[N, 1] a, int8[M] b, float s, int8 z",
                   "y = com.microsoft.QLinearMul (a, s, z, b, s, z, s, z)"),
            "int8[N, M]");
}

}  // namespace
}  // namespace tenon::core::test
