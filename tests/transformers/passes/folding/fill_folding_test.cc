#include "tests/support/transformer_fixture.h"

namespace tenon::core::test {
namespace {

class FillFoldingTest : public TransformerTest {
 protected:
  FillFoldingTest() : TransformerTest({"FillFolding", "DeadCodeElimination"}) {}
};

TEST_F(FillFoldingTest, CastsTheValue) {
  ExpectRewrite(
      "g (int64[2] s) => (y) { t = ConstantOfShape <value = float[1] {2.5}> (s) y = Cast <to = 7> "
      "(t) }",
      "g (int64[2] s) => (y) { y = ConstantOfShape <value = int64[1] {2}> (s) }");
}

TEST_F(FillFoldingTest, AppliesArithmeticInItsOrder) {
  ExpectRewrite(
      "g (float[N] x) => (y) <float c = {3}> { s = Shape (x) t = ConstantOfShape (s) y = Sub (c, "
      "t) }",
      "g (float[N] x) => (y) { s = Shape (x) y = ConstantOfShape <value = float[1] {3}> (s) }");
}

TEST_F(FillFoldingTest, KeepsAnOperandThatMayBroadcast) {
  ExpectUnchanged(
      "g (float[N] x) => (y) <float[1, 1] c = {3}> { s = Shape (x) t = ConstantOfShape (s) y = Add "
      "(t, c) }");
}

TEST_F(FillFoldingTest, KeepsATypeThatItCannotFill) {
  ExpectUnchanged(
      "g (float[N] x) => (y) { s = Shape (x) t = ConstantOfShape (s) y = Cast <to = 8> (t) }");
}

}  // namespace
}  // namespace tenon::core::test
