#include "tests/support/operator_cases.h"

namespace tenon::core::test {
namespace {

TEST(TransformerRuleTest, ACacheGrows) {
  EXPECT_EQ(InferY("float[B, S, 8] x, float[8, 24] w, float[2, B, 2, P, 4] p",
                   "o, y = com.microsoft.Attention <num_heads = 2> (x, w, \"\", \"\", p)"),
            "float[2, B, 2, S + P, 4]");
  EXPECT_EQ(
      InferY("float[B, S, 8] x, float[B, 2, P, 4] p",
             "o, y, v = Attention <q_num_heads = 2, kv_num_heads = 2> (x, x, x, \"\", p, p)", 23),
      "float[B, 2, S + P, 4]");
}

TEST(TransformerRuleTest, GroupQueryCacheDependsOnTheTotalLength) {
  constexpr std::string_view kInputs =
      "float[B, S, 16] x, float[B, 1, P, 4] p, int32[B] n, int32 t";
  constexpr std::string_view kCall =
      " = com.microsoft.GroupQueryAttention <num_heads = 2, kv_num_heads = 1> (x, \"\", \"\", p, "
      "p, n, t)";
  EXPECT_EQ(InferY(kInputs, absl::StrCat("y, k, v", kCall)), "float[B, S, 8]");
  EXPECT_EQ(InferY(kInputs, absl::StrCat("o, y, v", kCall)), "float[B, 1, ?, 4]");
}

TEST(TransformerRuleTest, ChecksTypesWithNoSchema) {
  EXPECT_THAT(InferY("int32[N] x", "y = com.microsoft.Gelu (x)"),
              testing::HasSubstr("must be a tensor of a float type"));
}

TEST(NormalizationRuleTest, ARowIsAsLongAsItsScaleUnlessThatMayBeBroadcast) {
  EXPECT_EQ(InferY("float[A, B] x, float[4] s", "y = LayerNormalization (x, s)"), "float[A, 4]");
  EXPECT_EQ(InferY("float[A, B] x, float[C] s", "y = LayerNormalization (x, s)"), "float[A, B]");
}

}  // namespace
}  // namespace tenon::core::test
