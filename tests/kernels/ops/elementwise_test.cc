#include <cmath>

#include "kernels/base/convert.h"
#include "tests/support/operator_cases.h"
#include "tests/support/running.h"

namespace tenon::core::test {
namespace {

using testing::HasSubstr;

TEST(ElementwiseKernelTest, Broadcasts) {
  EXPECT_EQ(RunNode("y = Sub (a, b)", {"float[2, 1] {1, 2}", "float[3] {10, 20, 30}"}),
            "float[2, 3] {-9, -19, -29, -8, -18, -28}");
  EXPECT_EQ(RunNode("y = Sum (a, b, c)", {"float {1}", "float[1] {2}", "float[2] {3, 4}"}),
            "float[2] {6, 7}");
  EXPECT_EQ(RunNode("y = Where (c, a, b)", {"bool[2] {1, 0}", "int64 {7}", "int64[2] {1, 2}"}),
            "int64[2] {7, 2}");
  EXPECT_EQ(RunNode("y = Add (a, b)", {"float[0] {}", "float[1] {1}"}), "float[0] {}");
  EXPECT_THAT(RunNode("y = Add (a, b)", {"float[2] {1, 2}", "float[3] {1, 2, 3}"}),
              HasSubstr("[2] and [3] do not broadcast"));
}

TEST(ElementwiseKernelTest, IntegerDivisionNeverTraps) {
  EXPECT_EQ(RunNode("y = Div (a, b)", {"int32[2] {-7, -2147483648}", "int32[2] {2, -1}"}),
            "int32[2] {-3, -2147483648}");
  EXPECT_THAT(RunNode("y = Div (a, b)", {"int64 {1}", "int64 {0}"}),
              HasSubstr("main/Div 'y': integer division by zero"));
}

TEST(ElementwiseKernelTest, RemaindersTakeEitherSign) {
  const std::vector<std::string_view> inputs = {"int32[3] {-7, 7, -2147483648}",
                                                "int32[3] {3, -3, -1}"};
  EXPECT_EQ(RunNode("y = Mod (a, b)", inputs), "int32[3] {2, -2, 0}");
  EXPECT_EQ(RunNode("y = Mod <fmod = 1> (a, b)", inputs), "int32[3] {-1, 1, 0}");
  EXPECT_THAT(RunNode("y = Mod (a, b)", {"uint8 {1}", "uint8 {0}"}), HasSubstr("division by zero"));
  EXPECT_THAT(RunNode("y = Mod (a, b)", {"float {1}", "float {2}"}), HasSubstr("fmod must be 1"));
}

TEST(ElementwiseKernelTest, NanPassesThrough) {
  const Tensor a = Tensor::Vector<float>({NAN, 1});
  const Tensor b = Tensor::Vector<float>({1, NAN});
  EXPECT_EQ(Spell(Must(RunNodeOn("y = Min (a, b)", {a, b}))[0]), "float[2] {nan, nan}");
  EXPECT_EQ(Spell(Must(RunNodeOn("y = Max (a, b)", {a, b}))[0]), "float[2] {nan, nan}");
  EXPECT_EQ(Spell(Must(RunNodeOn("y = Clip (a)", {a}))[0]), "float[2] {nan, 1}");
  EXPECT_EQ(Spell(Must(RunNodeOn("y = GreaterOrEqual (a, b)", {a, b}))[0]), "bool[2] {0, 0}");
}

TEST(ElementwiseKernelTest, Clips) {
  EXPECT_EQ(RunNode("y = Clip <min = 0.0, max = 6.0> (x)", {"double[3] {-1, 3, 7}"}, 9),
            "double[3] {0, 3, 6}");
  EXPECT_EQ(RunNode(R"(y = Clip (x, "", high))", {"int64[2] {-9, 9}", "int64 {2}"}),
            "int64[2] {-9, 2}");
  EXPECT_THAT(RunNode("y = Clip (x, low)", {"float {1}", "float[2] {0, 1}"}),
              HasSubstr("its min must be a scalar"));
}

TEST(ElementwiseKernelTest, ShiftsPastTheWidthGiveZero) {
  EXPECT_EQ(
      RunNode(R"(y = BitShift <direction = "LEFT"> (a, b))", {"uint8 {3}", "uint8[3] {7, 8, 200}"}),
      "uint8[3] {128, 0, 0}");
  EXPECT_THAT(RunNode(R"(y = BitShift <direction = "UP"> (a, b))", {"uint8 {3}", "uint8 {1}"}),
              HasSubstr("must be one of LEFT, RIGHT"));
}

TEST(ElementwiseKernelTest, RealFunctionsTakeIntegers) {
  EXPECT_EQ(RunNode("y = Erf (x)", {"int32[3] {-9, 1, 9}"}, 9), "int32[3] {-1, 0, 1}");
  EXPECT_EQ(RunNode("y = Sign (x)", {"int64[3] {-5, 0, 7}"}), "int64[3] {-1, 0, 1}");
}

TEST(ElementwiseKernelTest, SoftplusDoesNotOverflow) {
  EXPECT_EQ(RunNode("y = Softplus (x)", {"float[2] {-200, 200}"}), "float[2] {0, 200}");
}

TEST(ElementwiseKernelTest, VectorGeluAgreesWithDoubles) {
  std::vector<float> points;
  for (int i = -100; i < 100; ++i) points.push_back(static_cast<float>(i) / 13);
  const std::vector<double> wide(points.begin(), points.end());
  for (const std::string_view node : {"y = Gelu (x)", R"(y = Gelu <approximate = "tanh"> (x))"}) {
    EXPECT_THAT(Must(RunNodeOn(node, {Tensor::Vector<float>(points)}, 20))[0].ToDoubles(),
                testing::Pointwise(
                    testing::DoubleNear(2e-6),
                    Must(RunNodeOn(node, {Tensor::Vector<double>(wide)}, 20))[0].ToDoubles()));
  }
}

TEST(ElementwiseKernelTest, HalvesRunAsFloats) {
  EXPECT_EQ(RunNode("y = Add (a, b)", {"float16 {15360}", "float16 {16384}"}), "float16[] {3}");
}

TEST(ElementwiseKernelTest, Casts) {
  EXPECT_EQ(RunNode("y = Cast <to = 6> (x)", {"float[2] {-1.9, 2.9}"}), "int32[2] {-1, 2}");
  EXPECT_EQ(RunNode("y = Cast <to = 9> (x)", {"float[2] {0.1, 0}"}), "bool[2] {1, 0}");
  EXPECT_EQ(RunNode("y = Cast <to = 22> (x)", {"int64[3] {-8, 7, 9007199254740993}"}, 21),
            "int4[3] {-8, 7, 1}");
  EXPECT_THAT(RunNode("y = BitCast <to = 7> (x)", {"float {1}"}, 26),
              HasSubstr("the bits of float cannot be read as int64"));
}

TEST(ElementwiseKernelTest, CastsStrings) {
  EXPECT_EQ(RunNode("y = Cast <to = 8> (x)", {"float[2] {-1.5, 100}"}), "string[2] {-1.5, 100}");
  EXPECT_EQ(RunNode("y = Cast <to = 7> (x)", {R"(string[2] {"9007199254740993", "100.5"})"}),
            "int64[2] {9007199254740993, 100}");
  EXPECT_EQ(RunNode("y = Cast <to = 1> (x)", {R"(string[3] {"1E3", "+INF", "-inf"})"}),
            "float[3] {1000, inf, -inf}");
  EXPECT_THAT(RunNode("y = Cast <to = 1> (x)", {R"(string {"one"})"}),
              HasSubstr("'one' is not a number"));
}

TEST(ElementwiseKernelTest, EveryTinyNumberSurvivesATripThroughFloat) {
  for (const DType dtype : {DType::kFloat8E4M3Fn, DType::kFloat8E4M3Fnuz, DType::kFloat8E5M2,
                            DType::kFloat8E5M2Fnuz, DType::kFloat8E8M0, DType::kFloat4E2M1,
                            DType::kInt4, DType::kUint4, DType::kInt2, DType::kUint2}) {
    for (int code = 0; code < 1 << BitWidth(dtype); ++code) {
      const auto byte = static_cast<uint8_t>(code);
      const Tensor tiny(dtype, {}, &byte, nullptr);
      const Tensor wide = Must(Convert(tiny, DType::kFloat));
      if (!std::isfinite(*wide.data<float>())) continue;
      EXPECT_TRUE(Must(Convert(wide, dtype)) == tiny) << Name(dtype) << " " << code;
    }
  }
}

TEST(ElementwiseKernelTest, VectorFunctionsAgreeWithTheLibrary) {
  std::vector<float> points = {0, 1e-20F, -1e-6F, 80, -200, 200, INFINITY, -INFINITY, NAN};
  for (int i = -700; i < 700; ++i) points.push_back(static_cast<float>(i) / 61);
  const Tensor x = Tensor::Vector<float>(points);
  const std::pair<std::string_view, double (*)(double)> functions[] = {
      {"y = Erf (x)", std::erf},
      {"y = Tanh (x)", std::tanh},
      {"y = Exp (x)", std::exp},
      {"y = Sigmoid (x)", [](double v) { return 1 / (1 + std::exp(-v)); }}};
  for (const auto& [node, exact] : functions) {
    const Tensor y = Must(RunNodeOn(node, {x}))[0];
    for (size_t i = 0; i < points.size(); ++i) {
      const auto want = static_cast<float>(exact(points[i]));
      const float margin = std::isfinite(want) ? 2e-6F * std::abs(want) : 0;
      EXPECT_THAT(y.data<float>()[i], testing::NanSensitiveFloatNear(want, margin))
          << node << " at " << points[i];
    }
  }
}

}  // namespace
}  // namespace tenon::core::test
