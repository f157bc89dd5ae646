#include "tests/support/operator_cases.h"

namespace tenon::core::test {
namespace {

using testing::HasSubstr;

TEST(ResizeKernelTest, OldOpsetsAnchorAtTheCorner) {
  EXPECT_EQ(
      RunNode("y = Resize <mode = \"linear\"> (x, s)", {"float[2] {0, 4}", "float[1] {2}"}, 10),
      "float[4] {0, 2, 4, 4}");
  EXPECT_EQ(RunNode("y = Upsample <scales = [2.0]> (x)", {"int32[2] {1, 2}"}, 7),
            "int32[4] {1, 1, 2, 2}");
  EXPECT_EQ(
      RunNode("y = Resize <mode = \"linear\"> (x, \"\", s)", {"float[2] {0, 4}", "float[1] {2}"}),
      "float[4] {0, 1, 3, 4}");
}

TEST(ResizeKernelTest, AlignsTheCornersOfTheRealOutput) {
  EXPECT_EQ(RunNode("y = Resize <mode = \"linear\", coordinate_transformation_mode = "
                    "\"align_corners\"> (x, \"\", s)",
                    {"float[5] {0, 1, 2, 3, 4}", "float[1] {0.5}"}),
            "float[2] {0, 4}");
}

TEST(ResizeKernelTest, IntegersSaturate) {
  EXPECT_EQ(
      RunNode("y = Resize <mode = \"cubic\"> (x, \"\", s)", {"uint8[2] {0, 255}", "float[1] {2}"}),
      "uint8[4] {0, 58, 197, 255}");
}

TEST(ResizeKernelTest, RefusesBadSizes) {
  EXPECT_THAT(RunNode("y = Resize (x, \"\", s)", {"float[1] {1}", "float[1] {-1}"}),
              HasSubstr("cannot be scaled by -1"));
  EXPECT_THAT(RunNode("y = Resize (x, \"\", s)", {"float[1] {1}", "float[2] {1, 1}"}),
              HasSubstr("2 scales or sizes for 1 axes"));
  EXPECT_THAT(RunNode("y = Resize (x, \"\", \"\", s)", {"float[0] {}", "int64[1] {2}"}),
              HasSubstr("an empty input"));
  EXPECT_EQ(RunNode("y = Resize (x, \"\", s)", {"float[0] {}", "float[1] {2}"}), "float[0] {}");
}

TEST(RoiKernelTest, TheDefaultShiftsByHalfAPixelFromOpset16) {
  const std::vector<std::string_view> inputs = {"float[1, 1, 1, 4] {0, 2, 4, 6}",
                                                "float[1, 4] {1, 0, 2, 1}", "int64[1] {0}"};
  EXPECT_EQ(RunNode("y = RoiAlign (x, r, b)", inputs, 11), "float[1, 1, 1, 1] {3}");
  EXPECT_EQ(RunNode("y = RoiAlign (x, r, b)", inputs, 16), "float[1, 1, 1, 1] {2}");
}

TEST(RoiKernelTest, CountsTheSamplesOutsideTheImage) {
  // Of 2^32 samples, the four at -0.5 and 0.5 are within a pixel's reach of it.
  EXPECT_EQ(
      RunNode(R"(y = RoiAlign <coordinate_transformation_mode = "output_half_pixel"> (x, r, b))",
              {"float[1, 1, 1, 1] {1073741824}", "float[1, 4] {-32768, -32768, 32768, 32768}",
               "int64[1] {0}"}),
      "float[1, 1, 1, 1] {1}");
}

TEST(RoiKernelTest, RefusesWildRegions) {
  constexpr std::string_view kImage = "float[1, 1, 1, 2] {1, 2}";
  EXPECT_THAT(
      RunNode("y = RoiAlign (x, r, b)", {kImage, "float[1, 4] {0, 0, 1, 1}", "int64[1] {1}"}),
      HasSubstr("batch index 1"));
  EXPECT_THAT(
      RunNode("y = RoiAlign (x, r, b)", {kImage, "float[1, 4] {0, 0, 1e30, 1}", "int64[1] {0}"}),
      HasSubstr("too many samples"));
  EXPECT_EQ(RunNode("y = MaxRoiPool <pooled_shape = [1, 2]> (x, r)",
                    {kImage, "float[1, 5] {0, 0, 0, 3, 0}"}),
            "float[1, 1, 1, 2] {2, 0}");
}

TEST(SamplingKernelTest, GridSampleTakesFarPoints) {
  const std::vector<std::string_view> inputs = {"float[1, 1, 2] {1, 3}",
                                                "float[1, 3, 1] {-1e30, 0, 1e30}"};
  EXPECT_EQ(RunNode("y = GridSample (x, g)", inputs, 20), "float[1, 1, 3] {0, 2, 0}");
  EXPECT_EQ(RunNode("y = GridSample <padding_mode = \"border\"> (x, g)", inputs, 20),
            "float[1, 1, 3] {1, 2, 3}");
}

TEST(SamplingKernelTest, DeformConvInOneDimension) {
  EXPECT_EQ(
      RunNode("y = DeformConv (x, w, o)",
              {"float[1, 1, 2] {2, 4}", "float[1, 1, 1] {10}", "float[1, 1, 2] {0.5, 0.5}"}, 19),
      "float[1, 1, 2] {30, 20}");
}

}  // namespace
}  // namespace tenon::core::test
