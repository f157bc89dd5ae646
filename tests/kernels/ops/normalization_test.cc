#include "tests/support/operator_cases.h"

namespace tenon::core::test {
namespace {

using testing::HasSubstr;

TEST(NormalizationKernelTest, LayerNormalizationRunsBeforeItsOpset) {
  for (const int opset : {11, 17}) {
    EXPECT_EQ(RunNode("y, m, d = LayerNormalization <epsilon = 0.0> (x, s, b)",
                      {"double[1, 2] {1, 5}", "double[2] {2, 3}", "double[1] {10}"}, opset),
              "double[1, 2] {8, 13}; float[1, 1] {3}; float[1, 1] {0.5}");
  }
  EXPECT_THAT(RunNode("y = LayerNormalization (x, s)", {"float[2] {1, 5}", "float[3] {1, 1, 1}"}),
              HasSubstr("[3] does not broadcast to [2]"));
  EXPECT_THAT(RunNode("y = LayerNormalization (x)", {"float[2] {1, 5}"}, 11),
              HasSubstr("its number of inputs is 1"));
}

TEST(NormalizationKernelTest, AScaleMayDifferFromRowToRow) {
  EXPECT_EQ(RunNode("y = SimplifiedLayerNormalization <epsilon = 0.0> (x, s)",
                    {"float[2, 2] {2, -2, 4, 4}", "float[2, 1] {1, 3}"}),
            "float[2, 2] {1, -1, 3, 3}");
}

TEST(NormalizationKernelTest, SkipGivesItsSum) {
  EXPECT_EQ(
      RunNode("y, m, d, sum = com.microsoft.SkipLayerNormalization (x, k, g, \"\", b)",
              {"float[1, 2] {1, 2}", "float[1, 2] {0, 2}", "float[2] {1, 2}", "float[2] {0, 1}"}),
      "float[1, 2] {-1, 2}; float[1, 1] {3}; float[1, 1] {0.5}; float[1, 2] {1, 5}");
}

TEST(NormalizationKernelTest, EmbeddingChecksItsIds) {
  const auto run = [](std::string_view ids) {
    return RunNode("y, n = com.microsoft.EmbedLayerNormalization (i, \"\", w, p, \"\", g, b, m)",
                   {ids, "float[2, 2] {0, 0, 4, 0}", "float[1, 2] {0, 2}", "float[2] {1, 1}",
                    "float[2] {0, 0}", "int32[1, 1] {1}"});
  };
  EXPECT_EQ(run("int32[1, 1] {1}"), "float[1, 1, 2] {1, -1}; int32[1] {1}");
  EXPECT_THAT(run("int32[1, 1] {2}"), HasSubstr("the word 2 is outside a table of 2 rows"));
}

TEST(NormalizationKernelTest, BatchNormalizationTakesOnlyVectors) {
  EXPECT_THAT(RunNode("y = BatchNormalization (x, s, b, m, v)",
                      {"float[1, 1] {1}", "float {1}", "float {1}", "float {1}", "float {1}"}),
              testing::HasSubstr("must be a vector"));
}

TEST(NormalizationKernelTest, BatchNormalizationOfOpset7MayBePerPosition) {
  constexpr std::string_view kOnes = "float[1, 2] {1, 1}";
  EXPECT_EQ(RunNode("y = BatchNormalization <spatial = 0, epsilon = 0.0> (x, s, b, m, v)",
                    {"float[1, 1, 2] {5, 5}", kOnes, kOnes, kOnes, "float[1, 2] {4, 16}"}, 7),
            "float[1, 1, 2] {3, 2}");
}

TEST(NormalizationKernelTest, AnEvenLrnWindowReachesFurtherUp) {
  EXPECT_EQ(RunNode("y = LRN <size = 2, alpha = 2.0, beta = 1.0, bias = 0.0> (x)",
                    {"float[1, 2] {1, 1}"}),
            "float[1, 2] {0.5, 1}");
}

TEST(NormalizationKernelTest, HardmaxFlattensBeforeOpset13) {
  EXPECT_EQ(RunNode("y = Hardmax (x)", {"float[1, 2, 1] {1, 2}"}, 11), "float[1, 2, 1] {0, 1}");
  EXPECT_EQ(RunNode("y = Hardmax (x)", {"float[1, 2, 1] {1, 2}"}, 13), "float[1, 2, 1] {1, 1}");
}

}  // namespace
}  // namespace tenon::core::test
