#include "tests/support/lowering_fixture.h"

namespace tenon::core::test {
namespace {

class DepthwiseFusionTest : public LoweringTest {
 protected:
  DepthwiseFusionTest() : LoweringTest({"DepthwiseFusion"}) {}
};

std::string Graph(std::string_view nodes) {
  return absl::StrCat(
      "g (float[N, H, 5, 2] x, float[4, 2, 1, 1] e, float[4] b, float[4, 1, 3, 3] w, "
      "float[2, 4, 1, 1] p) => (y) {",
      nodes, "}");
}

TEST_F(DepthwiseFusionTest, TakesAnInvertedResidualBlock) {
  ExpectRewrite(Graph(R"(
      wide = tenon.Conv <activation = "Clip", beta = 6.0> (x, e, b)
      filtered = tenon.Conv <group = 4, pads = [1, 1, 1, 1], activation = "Swish"> (wide, w)
      y = tenon.Conv (filtered, p, "", x))"),
                Graph(R"(
      y = tenon.DepthwiseBlock <group = 4, pads = [1, 1, 1, 1], activation = "Swish",
          expand_activation = "Clip", expand_beta = 6.0> (x, w, "", e, b, p, "", x))"));
}

TEST_F(DepthwiseFusionTest, LeavesOutAStageWhoseResultIsReadElsewhere) {
  ExpectRewrite(Graph(R"(
      wide = tenon.Conv (x, e)
      filtered = tenon.Conv <group = 4, pads = [1, 1, 1, 1]> (wide, w, b)
      narrow = tenon.Conv (filtered, p)
      y = Concat <axis = 3> (filtered, narrow))"),
                Graph(R"(
      filtered = tenon.DepthwiseBlock <group = 4, pads = [1, 1, 1, 1]> (x, w, b, e)
      narrow = tenon.Conv (filtered, p)
      y = Concat <axis = 3> (filtered, narrow))"));
}

TEST_F(DepthwiseFusionTest, KeepsNeighboursThatStrideOrPad) {
  ExpectUnchanged(Graph(R"(
      wide = tenon.Conv <pads = [1, 0, 0, 0]> (x, e)
      filtered = tenon.Conv <group = 4, pads = [1, 1, 1, 1]> (wide, w)
      y = tenon.Conv <strides = [1, 2]> (filtered, p))"));
}

TEST_F(DepthwiseFusionTest, KeepsAResidualOrAScaleBetweenTheStages) {
  ExpectUnchanged(Graph(R"(
      other = tenon.Conv (x, e, b)
      wide = tenon.Conv (x, e, "", "", b)
      filtered = tenon.Conv <group = 4, pads = [1, 1, 1, 1]> (wide, w, "", other)
      y = tenon.Conv (filtered, p))"));
}

TEST_F(DepthwiseFusionTest, NeverMeetsAConvWithNoFilters) {
  EXPECT_THAT(TryParse(R"(<ir_version: 10, opset_import: ["" : 18, "tenon" : 1]>
                          g (float[1, 2, 2, 4] x) => (y) { y = tenon.Conv (x) })")
                  .status()
                  .message(),
              testing::HasSubstr("its input 1 is missing"));
}

}  // namespace
}  // namespace tenon::core::test
