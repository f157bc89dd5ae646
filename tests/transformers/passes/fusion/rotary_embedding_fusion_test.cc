#include "tests/support/transformer_fixture.h"

namespace tenon::core::test {
namespace {

class RotaryEmbeddingFusionTest : public TransformerTest {
 protected:
  RotaryEmbeddingFusionTest() : TransformerTest({"RotaryEmbeddingFusion", "DeadCodeElimination"}) {}
};

// `tables` make cos and sin.
std::string Rotated(std::string_view head, std::string_view tables) {
  return absl::StrCat(head, " { ", tables, R"(
    first, second = Split <axis = -1, num_outputs = 2> (x) minus = Neg (second)
    turned = Concat <axis = -1> (minus, first) p = Mul (x, cos) q = Mul (turned, sin) y = Add (p, q) })");
}

TEST_F(RotaryEmbeddingFusionTest, HalvesTablesOfRepeatedAngles) {
  constexpr std::string_view kHead = "g (float[1, 2, T, 4] x, float[1, T, 2] a) => (y)";
  ExpectRewrite(
      Rotated(kHead, "twice = Concat <axis = -1> (a, a) cos = Cos (twice) sin = Sin (twice)"),
      absl::StrCat(kHead, " { cos = Cos (a) sin = Sin (a) y = RotaryEmbedding (x, cos, sin) }"),
      23);
}

TEST_F(RotaryEmbeddingFusionTest, HalvesConstantTablesAndRepeatsThemForTheBatch) {
  ExpectRewrite(Rotated("g (float[N, 2, 1, 2] x) => (y) <float[1, 1, 2] cos = {3, 3}, float[1, 1, "
                        "2] sin = {4, 4}>",
                        ""),
                R"(
    g (float[N, 2, 1, 2] x) => (y) <float[1, 1, 1] c = {3}, float[1, 1, 1] s = {4}, int64[2] i = {1, 1}, int64[2] j = {1, 1}> {
      m = Shape <end = 1> (x) p = Concat <axis = 0> (m, i) cos = Expand (c, p)
      n = Shape <end = 1> (x) q = Concat <axis = 0> (n, j) sin = Expand (s, q) y = RotaryEmbedding (x, cos, sin)
    })",
                23);
}

TEST_F(RotaryEmbeddingFusionTest, KeepsTablesWhoseHalvesMayDiffer) {
  ExpectUnchanged(Rotated("g (float[1, 2, T, 4] x, float[T, 4] cos, float[T, 4] sin) => (y)", ""),
                  23);
  ExpectUnchanged(
      Rotated("g (float[1, 2, 1, 2] x) => (y) <float[1, 2] cos = {3, 3}, float[1, 2] sin = {4, 5}>",
              ""),
      23);
}

TEST_F(RotaryEmbeddingFusionTest, KeepsTablesThatVaryByHeadAndAnOlderOpset) {
  constexpr std::string_view kTables =
      "twice = Concat <axis = -1> (a, a) cos = Cos (twice) sin = Sin (twice)";
  ExpectUnchanged(Rotated("g (float[1, 2, T, 4] x, float[2, T, 2] a) => (y)", kTables), 23);
  ExpectUnchanged(Rotated("g (float[1, 2, T, 4] x, float[1, T, 2] a) => (y)", kTables), 22);
}

}  // namespace
}  // namespace tenon::core::test
