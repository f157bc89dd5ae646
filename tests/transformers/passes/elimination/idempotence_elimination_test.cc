#include "tests/support/transformer_fixture.h"

namespace tenon::core::test {
namespace {

class IdempotenceEliminationTest : public TransformerTest {
 protected:
  IdempotenceEliminationTest()
      : TransformerTest({"IdempotenceElimination", "DeadCodeElimination"}) {}
};

TEST_F(IdempotenceEliminationTest, RemovesTheSecondOfTwo) {
  for (const auto& [inner, outer] : {std::pair("Sign", "Sign"),
                                     {"Abs", "Abs"},
                                     {"Relu", "Relu"},
                                     {"Round", "Floor"},
                                     {"Sign", "Ceil"},
                                     {"Exp", "Relu"}}) {
    ExpectRewrite(absl::StrCat("g (float[N] x) => (y) { t = ", inner, " (x) y = ", outer, " (t) }"),
                  absl::StrCat("g (float[N] x) => (y) { y = ", inner, " (x) }"));
  }
}

TEST_F(IdempotenceEliminationTest, KeepsWhatChangesItsInput) {
  ExpectUnchanged("g (float[N] x) => (y) { t = Floor (x) y = Sign (t) }");
  ExpectUnchanged("g (float[N] x) => (y) { t = Sign (x) y = Abs (t) }");
  ExpectUnchanged("g (int8[N] x) => (y) { t = Abs (x) y = Relu (t) }");
}

}  // namespace
}  // namespace tenon::core::test
