#include "tests/support/lowering_fixture.h"

namespace tenon::core::test {
namespace {

class GatherHoistingTest : public LoweringTest {
 protected:
  GatherHoistingTest() : LoweringTest({"GatherHoisting"}) {}
};

TEST_F(GatherHoistingTest, CastsOnlyTheRows) {
  constexpr std::string_view kHead = "g (int64[N] ids) => (y) <float16[2, 1] h = {15360, 16384}> ";
  ExpectRewrite(absl::StrCat(kHead, "{ t = Cast <to = 1> (h)  y = Gather (t, ids) }"),
                absl::StrCat(kHead, "{ rows = Gather (h, ids)  y = Cast <to = 1> (rows) }"));
}

TEST_F(GatherHoistingTest, LooksUpTheScalesOfRowsToo) {
  ExpectRewrite(R"(
    g (int64[N, 3] ids) => (y) <int8[2, 2] q = {-128, 5, 127, 9}, float[2] s = {0.5, 0.25}> {
      t = DequantizeLinear <axis = 0> (q, s)
      y = Gather (t, ids)
    })",
                R"(
    g (int64[N, 3] ids) => (y)
    <int8[2, 2] q = {-128, 5, 127, 9}, float[2] s = {0.5, 0.25}, int64[2] shape = {-1, 1}> {
      rows = Gather (q, ids)
      real = Cast <to = 1> (rows)
      column = Reshape (s, shape)
      scales = Gather (column, ids)
      y = Mul (real, scales)
    })");
}

TEST_F(GatherHoistingTest, TakesColumnsInPlaceOfTransposedRows) {
  constexpr std::string_view kHead =
      "g (int64[N, 3] ids) => (y) <float16[2, 2] h = {15360, 16384, 0, 17408}> ";
  ExpectRewrite(
      absl::StrCat(kHead, "{ f = Cast <to = 1> (h)  t = Transpose (f)  y = Gather (t, ids) }"),
      absl::StrCat(kHead, R"({
                  columns = Gather <axis = 1> (h, ids)
                  f = Cast <to = 1> (columns)
                  y = Transpose <perm = [1, 2, 0]> (f)
                })"));
}

TEST_F(GatherHoistingTest, KeepsTheTransposeOfAnInputAndScalesOfBlocks) {
  ExpectUnchanged(
      "g (int64[N] ids, float[2, 3] x) => (y) { t = Transpose (x)  y = Gather (t, ids) }");
  ExpectUnchanged(R"(
    g (int64[N] ids) => (y) <int8[2, 2] q = {-128, 5, 127, 9}, float[2, 1] s = {0.5, 0.25}> {
      t = DequantizeLinear <block_size = 2> (q, s)
      y = Gather (t, ids)
    })",
                  21);
}

}  // namespace
}  // namespace tenon::core::test
