#include "tests/support/lowering_fixture.h"

namespace tenon::core::test {
namespace {

class WinogradSelectionTest : public LoweringTest {
 protected:
  WinogradSelectionTest() : LoweringTest({"WinogradSelection"}) {}
};

// The weights are multiples of `step`.
std::string WithFilters(std::string_view nodes, double step = 0.0123) {
  std::string weights = "0";
  for (int i = 1; i < 8 * 8 * 9; ++i) absl::StrAppend(&weights, ", ", (i % 37 - 18) * step);
  return absl::StrCat("g (float[N, 4, 5, 8] x) => (y) <float[8, 8, 3, 3] w = {", weights, "}> {",
                      nodes, "}");
}

TEST_F(WinogradSelectionTest, SelectsAPlainConvolution) {
  ExpectRewrite(WithFilters("c = tenon.Conv (x, w)  y = Relu (c)"),
                WithFilters("c = tenon.Conv <winograd = 1> (x, w)  y = Relu (c)"));
}

TEST_F(WinogradSelectionTest, KeepsSumsThatAStepFunctionReadsOrThatAreExact) {
  ExpectUnchanged(WithFilters("c = tenon.Conv (x, w)  r = Relu (c)  y = Sign (r)"));
  ExpectUnchanged(WithFilters("y = tenon.Conv (x, w)", 1));
}

TEST_F(WinogradSelectionTest, KeepsStrides) {
  ExpectUnchanged(WithFilters("y = tenon.Conv <strides = [1, 2]> (x, w)"));
}

}  // namespace
}  // namespace tenon::core::test
