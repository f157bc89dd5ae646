// The vector code that is not a product of floats, against plain formulas.
#include <cmath>
#include <numbers>

#include "absl/strings/substitute.h"
#include "kernels/base/convert.h"
#include "kernels/simd/conversion.h"
#include "kernels/simd/epilogue.h"
#include "kernels/simd/math.h"
#include "tests/support/each_instruction_set.h"
#include "tests/support/operator_cases.h"

namespace tenon::core::test {
namespace {

using InstructionSetsTest = EachInstructionSet;
TENON_FOR_EACH_INSTRUCTION_SET(InstructionSetsTest);

constexpr float kInfinity = std::numeric_limits<float>::infinity();

double Logistic(double x) { return 1 / (1 + std::exp(-x)); }

TEST_P(InstructionSetsTest, ActivationsAreAccurateAndKeepNans) {
  using Formula = double (*)(double);
  const std::pair<Activation, Formula> cases[] = {
      {{Activation::kClip, -1, 6}, [](double x) { return std::clamp(x, -1.0, 6.0); }},
      {{Activation::kLeakyRelu, 0.5}, [](double x) { return x < 0 ? x / 2 : x; }},
      {{Activation::kHardSwish, 0.25, 0.5},
       [](double x) { return x * std::clamp(x / 4 + 0.5, 0.0, 1.0); }},
      {{Activation::kSigmoid}, Logistic},
      {{Activation::kSwish}, [](double x) { return x * Logistic(x); }},
      {{Activation::kTanh}, [](double x) { return std::tanh(x); }},
      {{Activation::kGelu}, [](double x) { return x * std::erfc(-x / std::numbers::sqrt2) / 2; }},
      {{Activation::kTanhGelu},
       [](double x) { return x * Logistic(1.5957691216 * (x + 0.044715 * x * x * x)); }},
  };
  std::vector<float> x = {NAN, 0, 1e-30F, -1e10F, 1e10F};
  for (int i = -1000; i <= 1000; ++i) x.push_back(static_cast<float>(i * std::abs(i)) * 1e-4F);
  std::vector<float> y(x.size());
  for (const auto& [activation, formula] : cases) {
    simd::Activate(activation, x.data(), y.data(), std::ssize(x));
    EXPECT_TRUE(std::isnan(y[0])) << int{activation.function};
    for (size_t i = 1; i < x.size(); ++i) {
      ASSERT_NEAR(y[i], formula(x[i]), 3e-7 * (1 + std::abs(formula(x[i]))))
          << int{activation.function} << " at " << x[i];
    }
  }
}

TEST_P(InstructionSetsTest, SoftmaxGivesMaskedScoresNoWeight) {
  std::vector<float> x = {-kInfinity, 1000, -3e38F, 1000 + std::log(3.0F), 0};
  simd::Softmax(x.data(), x.data(), std::ssize(x));
  using testing::FloatNear;
  EXPECT_THAT(x, testing::ElementsAre(0, FloatNear(0.25, 1e-4), 0, FloatNear(0.75, 1e-4), 0));
}

TEST_P(InstructionSetsTest, SoftmaxOfManyShortRowsAgreesWithDoubles) {
  for (int64_t length = 1; length <= 9; ++length) {
    ExpectSameAsDoubles("y = Softmax (x)", {Floats({Between(64, 200), length})});
    ExpectSameAsDoubles("y = Softmax <axis = 1> (x)", {Floats({2, length, Between(64, 200)})});
  }
}

TEST_P(InstructionSetsTest, SoftmaxOfEqualRowsIsEqualToTheLastBit) {
  constexpr int64_t kRows = 70;
  for (int trial = 0; trial < 50; ++trial) {
    const int64_t length = Between(3, 9);
    const Tensor row = Floats({length});
    std::vector<float> x(kRows * length);
    for (size_t i = 0; i < x.size(); ++i) x[i] = row.data<float>()[i % length];
    simd::Softmax(x.data(), x.data(), length, kRows);
    ASSERT_TRUE(std::equal(x.begin() + length, x.end(), x.begin())) << length;
  }
}

TEST_P(InstructionSetsTest, SoftmaxKeepsANanToItsRow) {
  std::vector<float> x(2 * 64);
  x[2] = NAN;
  x[4] = -kInfinity;
  simd::Softmax(x.data(), x.data(), 2, 64);
  x.resize(6);
  EXPECT_THAT(x, testing::ElementsAre(0.5, 0.5, testing::IsNan(), testing::IsNan(), 0, 1));
}

TEST_P(InstructionSetsTest, RequantizingRoundsHalvesToEvenAndSaturates) {
  // The product of the last two is 2.5 once it is rounded to a float, and a little more before.
  const std::pair<int32_t, float> cases[] = {{1, 0.5F},     {3, 0.5F}, {-3, 0.5F}, {1 << 30, 1e9F},
                                             {-9999, 1.0F}, {1, NAN},  {25, 0.1F}};
  const int8_t expected[] = {1, 3, -1, 127, -128, -128, 3};
  for (const int64_t columns : {4, 7, 8, 16, 32}) {
    std::vector<int32_t> sums(32);
    std::vector<float> scales(32);
    for (size_t j = 0; j < sums.size(); ++j) std::tie(sums[j], scales[j]) = cases[j % 7];
    std::vector<int8_t> y(columns);
    simd::Finish(
        {reinterpret_cast<std::byte*>(sums.data()), simd::Sums::kIntegers, 32, 0, 1, 0, columns},
        {.y = y.data(),
         .stride = columns,
         .dtype = DType::kInt8,
         .column_scales = scales.data(),
         .y_zero = 1});
    for (int64_t j = 0; j < columns; ++j)
      EXPECT_EQ(y[j], expected[j % 7]) << j << " of " << columns;
  }
}

TEST_P(InstructionSetsTest, QuantizingRoundsHalvesToEvenAndSaturates) {
  const std::vector<float> x = {1, 3, -3, 1e20F, -kInfinity, NAN, 252, 254, 5};
  std::vector<int8_t> y(x.size());
  simd::Quantize(x.data(), reinterpret_cast<std::byte*>(y.data()), std::ssize(x), {true, 1, 2});
  EXPECT_THAT(y, testing::ElementsAre(1, 3, -1, 127, -128, -128, 127, 127, 3));
  for (size_t i = 0; i < x.size(); ++i) {
    const std::vector<float> many(40, x[i]);
    std::vector<int8_t> codes(many.size());
    simd::Quantize(many.data(), reinterpret_cast<std::byte*>(codes.data()), 40, {true, 1, 2});
    EXPECT_THAT(codes, testing::Each(y[i]));
  }
  std::vector<float> back(x.size());
  simd::Dequantize(reinterpret_cast<std::byte*>(y.data()), back.data(), std::ssize(x),
                   {true, 1, 2});
  EXPECT_THAT(back, testing::ElementsAre(0, 4, -4, 252, -258, -258, 252, 252, 4));
}

TEST_P(InstructionSetsTest, TransposesAgreeWithDoubles) {
  for (const std::string_view perm : {"0, 2, 1", "2, 1, 0", "1, 2, 0", "2, 0, 1"}) {
    ExpectSameAsDoubles(absl::StrCat("y = Transpose <perm = [", perm, "]> (x)"),
                        {Floats({Between(1, 5), Between(120, 140), Between(1, 140)})});
  }
}

TEST_P(InstructionSetsTest, NormalizationAgreesWithDoubles) {
  ExpectSameAsDoubles("y = LayerNormalization (x, g, b)",
                      {Floats({3, 37}), Floats({37}), Floats({37})});
}

class IntegerProductsTest : public EachInstructionSet {
 protected:
  Tensor Bytes(DType dtype, const Shape& shape, int values = 256) {
    Tensor bytes = Must(Tensor::Allocate(dtype, shape));
    for (int64_t i = 0; i < bytes.size(); ++i)
      bytes.mutable_data()[i] = static_cast<std::byte>(random_() % values);
    return bytes;
  }

  // Weights and zero points of 128 values can be multiplied as quads.
  int WeightValues() { return Between(0, 1) == 0 ? 128 : 256; }

  // `inputs` are x, w and their zero points. Doubles hold the sums exactly.
  static void ExpectExact(std::string_view op, std::string_view attributes,
                          const std::vector<Tensor>& inputs, const Shape& w_zero_shape) {
    const auto centred = [](const Tensor& x, const Tensor& zero) {
      return Must(RunNodeOn("y = Sub (a, b)", {Must(Convert(x, DType::kDouble)),
                                               Must(Convert(zero, DType::kDouble))}))[0];
    };
    const Tensor expected = Must(RunNodeOn(
        absl::StrCat("y = ", op, attributes, " (x, w)"),
        {centred(inputs[0], inputs[2]), centred(inputs[1], inputs[3].Reshaped(w_zero_shape))}))[0];
    for (const int threads : {1, 3}) {
      const Tensor y =
          Must(RunNodeOn(absl::StrCat("y = ", op, "Integer", attributes, " (x, w, xz, wz)"), inputs,
                         kDefaultOpset, threads))[0];
      EXPECT_TRUE(y == Must(Convert(expected, DType::kInt32)))
          << op << attributes << " of " << ToString(inputs[0]) << " and " << ToString(inputs[1]);
    }
  }
};
TENON_FOR_EACH_INSTRUCTION_SET(IntegerProductsTest);

TEST_P(IntegerProductsTest, MatMulIsExactAtEveryEdgeOfATile) {
  for (int trial = 0; trial < 24; ++trial) {
    const int64_t k = Between(0, trial % 3 == 0 ? 900 : 9);
    const int64_t n = Between(1, 150);
    const DType dtype = trial % 2 == 0 ? DType::kInt8 : DType::kUint8;
    const Shape w = trial % 4 == 3 ? Shape{2, k, n} : Shape{k, n};
    const DType left = trial % 5 == 0 ? DType::kInt8 : DType::kUint8;
    const int64_t m = Between(1, 8);
    const int values = WeightValues();
    ExpectExact("MatMul", "",
                {Bytes(left, {2, m, k}), Bytes(dtype, w, values),
                 Bytes(left, trial % 7 == 0 ? Shape{2, m, 1} : Shape{}), Bytes(dtype, {n}, values)},
                {n});
  }
}

TEST_P(IntegerProductsTest, WeightsAreExactOnBothSidesOfWhatInt8Holds) {
  for (const int zero : {127, 128, 129}) {
    EXPECT_EQ(RunNode("y = MatMulInteger (a, b, za, zb)",
                      {"uint8[1, 1] {255}", "uint8[1, 2] {0, 255}", "uint8 {1}",
                       absl::StrCat("uint8 {", zero, "}")}),
              absl::StrCat("int32[1, 2] {", 254 * -zero, ", ", 254 * (255 - zero), "}"));
  }
}

TEST_P(IntegerProductsTest, RareLargeWeightsDoNotSaturate) {
  const auto weights = [&](const Shape& shape) {
    Tensor w = Bytes(DType::kInt8, shape, 3);
    for (int64_t i = 0; i < w.size() / 4000; ++i) {
      const int64_t at = Between(0, w.size() - 300);
      // The next terms of a sum lie some of these steps on.
      for (const int step : {0, 9, 18, 27, 75, 150, 225})
        w.mutable_data<int8_t>()[at + step] = i % 3 == 0 ? 127 : i % 3 == 1 ? -128 : 60;
    }
    return w;
  };
  const Tensor zero = ParseTensor("int8 {0}");
  for (const int64_t rows : {1, 2, 4, 11, 30}) {
    ExpectExact(
        "MatMul", "",
        {Bytes(DType::kUint8, {rows, 900}), weights({900, 75}), Bytes(DType::kUint8, {}), zero},
        {});
  }
  ExpectExact("Conv", " <group = 2, pads = [1, 1, 1, 1]>",
              {Bytes(DType::kUint8, {1, 90, 6, 5}), weights({90, 45, 3, 3}),
               Bytes(DType::kUint8, {}), zero},
              {});
}

TEST_P(IntegerProductsTest, ConvIsExactWithoutPadding) {
  for (const int64_t channels : {3, 4, 8}) {
    for (const int64_t kernel : {1, 3}) {
      ExpectExact("Conv", " <group = 2>",
                  {Bytes(DType::kUint8, {2, 2 * channels, 5, 4}),
                   Bytes(DType::kInt8, {6, channels, kernel, kernel}), Bytes(DType::kUint8, {}),
                   ParseTensor("int8 {0}")},
                  {});
    }
  }
}

TEST_P(IntegerProductsTest, ConvIsExactForGroupsAndOddChannels) {
  for (int trial = 0; trial < 24; ++trial) {
    const int values = WeightValues();
    const bool depthwise = trial % 3 == 0;
    const int64_t groups = depthwise ? Between(2, 70) : Between(1, 2);
    const int64_t channels = depthwise ? 1 : Between(1, 5);
    const int64_t filters = groups * (depthwise ? 1 : Between(1, 20));
    const DType dtype = trial % 2 == 0 ? DType::kInt8 : DType::kUint8;
    ExpectExact("Conv",
                absl::Substitute(
                    " <group = $0, strides = [$1, 1], dilations = [1, $2], pads = [$3, 0, 1, $3]>",
                    groups, Between(1, 2), Between(1, 2), Between(0, 3)),
                {Bytes(dtype, {Between(1, 2), groups * channels, Between(3, 9), Between(5, 9)}),
                 Bytes(DType::kInt8, {filters, channels, 3, 3}, values), Bytes(dtype, {}),
                 Bytes(DType::kInt8, {filters}, values)},
                {filters, 1, 1, 1});
  }
}

}  // namespace
}  // namespace tenon::core::test
