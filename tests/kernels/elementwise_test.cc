#include <cmath>

#include "tests/support/operator_cases.h"
#include "tests/support/running.h"

namespace tenon::test {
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

TEST(ElementwiseKernelTest, HalvesRunAsFloats) {
  EXPECT_EQ(RunNode("y = Add (a, b)", {"float16 {15360}", "float16 {16384}"}), "float16[] {3}");
}

TEST(ElementwiseKernelTest, Casts) {
  EXPECT_EQ(RunNode("y = Cast <to = 6> (x)", {"float[2] {-1.9, 2.9}"}), "int32[2] {-1, 2}");
  EXPECT_EQ(RunNode("y = Cast <to = 9> (x)", {"float[2] {0.1, 0}"}), "bool[2] {1, 0}");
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
}  // namespace tenon::test
