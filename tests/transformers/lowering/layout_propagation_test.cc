#include "tests/support/lowering_fixture.h"

namespace tenon::core::test {
namespace {

class LayoutPropagationTest : public LoweringTest {
 protected:
  LayoutPropagationTest() : LoweringTest({"LayoutPropagation", "ConstantFolding"}) {}
};

TEST_F(LayoutPropagationTest, MovesElementwiseOperatorsAndTheirConstants) {
  ExpectRewrite(R"(
    g (float[N, H, 4, 3] x) => (float[?, ?, ?, ?] y) <float[3, 1, 1] c = {1, 2, 3}> {
      a = tenon.ChannelsFirst (x)
      y = Mul (a, c)
    })",
                R"(
    g (float[N, H, 4, 3] x) => (float[?, ?, ?, ?] y) <float[1, 1, 1, 3] c = {1, 2, 3}> {
      m = Mul (x, c)
      y = tenon.ChannelsFirst (m)
    })");
  ExpectRewrite(R"(
    g (float[N, H, 4, 3] x) => (float[?, ?, ?, ?] y) <float[4] c = {1, 2, 3, 4}> {
      a = tenon.ChannelsFirst (x)
      y = Sub (c, a)
    })",
                R"(
    g (float[N, H, 4, 3] x) => (float[?, ?, ?, ?] y) <float[1, 1, 4, 1] c = {1, 2, 3, 4}> {
      m = Sub (c, x)
      y = tenon.ChannelsFirst (m)
    })");
}

TEST_F(LayoutPropagationTest, RenumbersAxes) {
  ExpectRewrite(R"(
    g (float[N, H, 4, 3] x) => (float[?, ?, ?, ?] y) {
      a = tenon.ChannelsFirst (x)
      y = Concat <axis = 1> (a, a)
    })",
                R"(
    g (float[N, H, 4, 3] x) => (float[?, ?, ?, ?] y) {
      m = Concat <axis = 3> (x, x)
      y = tenon.ChannelsFirst (m)
    })");
  ExpectRewrite(R"(
    g (float[N, H, 4, 3] x) => (float[?, ?, ?, ?] y) <int64[8] pads = {0, 0, 1, 2, 0, 1, 3, 0}> {
      a = tenon.ChannelsFirst (x)
      y = Pad (a, pads)
    })",
                R"(
    g (float[N, H, 4, 3] x) => (float[?, ?, ?, ?] y) <int64[8] pads = {0, 1, 2, 0, 0, 3, 0, 1}> {
      m = Pad (x, pads)
      y = tenon.ChannelsFirst (m)
    })");
  ExpectRewrite(R"(
    g (float[N, H, 4, 3] x) => (float[?, ?, ?, ?] y) <float[4] s = {1, 1, 2, 3}> {
      a = tenon.ChannelsFirst (x)
      y = Resize <mode = "linear"> (a, "", s)
    })",
                R"(
    g (float[N, H, 4, 3] x) => (float[?, ?, ?, ?] y) <float[4] s = {1, 2, 3, 1}> {
      m = Resize <mode = "linear"> (x, "", s)
      y = tenon.ChannelsFirst (m)
    })");
}

TEST_F(LayoutPropagationTest, PoolsWithTheChannelsLast) {
  ExpectRewrite(R"(
    g (float[N, H, 4, 3] x) => (float[?, ?, ?, ?] y) {
      a = tenon.ChannelsFirst (x)
      y = MaxPool <kernel_shape = [3, 2], pads = [1, 0, 1, 1], dilations = [1, 2]> (a)
    })",
                R"(
    g (float[N, H, 4, 3] x) => (float[?, ?, ?, ?] y) {
      m = tenon.MaxPool <kernel_shape = [3, 2], pads = [1, 0, 1, 1], dilations = [1, 2]> (x)
      y = tenon.ChannelsFirst (m)
    })");
  ExpectRewrite(R"(
    g (float[N, H, 4, 3] x) => (float[?, ?, ?, ?] y) {
      a = tenon.ChannelsFirst (x)
      y = AveragePool <kernel_shape = [3, 3], pads = [1, 1, 1, 1], strides = [2, 2], ceil_mode = 1, count_include_pad = 1> (a)
    })",
                R"(
    g (float[N, H, 4, 3] x) => (float[?, ?, ?, ?] y) {
      m = tenon.AveragePool <kernel_shape = [3, 3], pads = [1, 1, 1, 1], strides = [2, 2], ceil_mode = 1, count_include_pad = 1> (x)
      y = tenon.ChannelsFirst (m)
    })");
  ExpectRewrite(R"(
    g (float[N, H, 4, 3] x) => (float[?, ?, ?, ?] y) <int64[2] axes = {-1, 2}> {
      a = tenon.ChannelsFirst (x)
      y = ReduceMean (a, axes)
    })",
                R"(
    g (float[N, H, 4, 3] x) => (float[?, ?, ?, ?] y) <int64[2] axes = {-1, 2}> {
      m = tenon.GlobalAveragePool (x)
      y = tenon.ChannelsFirst (m)
    })");
}

TEST_F(LayoutPropagationTest, SpellsOutABatchNormalization) {
  ExpectRewrite(R"(
    g (float[N, H, 4, 3] x) => (float[?, ?, ?, ?] y) <float[3] s = {2, 4, 6}, float[3] b = {1, 1, 1}, float[3] v = {3, 3, 3}> {
      a = tenon.ChannelsFirst (x)
      y = BatchNormalization <epsilon = 1.0> (a, s, b, b, v)
    })",
                R"(
    g (float[N, H, 4, 3] x) => (float[?, ?, ?, ?] y) <float[3] gain = {1, 2, 3}, float[3] shift = {0, -1, -2}> {
      p = Mul (x, gain)
      m = Add (p, shift)
      y = tenon.ChannelsFirst (m)
    })");
}

TEST_F(LayoutPropagationTest, ReadsAShapeWithoutTheCopy) {
  ExpectRewrite(R"(
    g (float[N, H, 4, 3] x) => (int64[3] y) {
      a = tenon.ChannelsFirst (x)
      y = Shape <end = 3> (a)
    })",
                R"(
    g (float[N, H, 4, 3] x) => (int64[3] y) <int64[3] order = {0, 3, 1}> {
      dims = Shape (x)
      y = Gather (dims, order)
    })");
}

TEST_F(LayoutPropagationTest, StopsWhereTheLayoutMatters) {
  ExpectUnchanged(R"(
    g (float[N, H, 4, 3] x) => (float[?, ?, ?, ?] y) {
      a = tenon.ChannelsFirst (x)
      y = Softmax <axis = 1> (a)
    })");
  ExpectUnchanged(R"(
    g (float[N, H, 4, 3] x) => (float[?, ?, ?, ?] y) <int64[1] axes = {1}> {
      a = tenon.ChannelsFirst (x)
      y = ReduceMean (a, axes)
    })");
  ExpectUnchanged(R"(
    g (float[N, 5, 4, 3] x) => (float[N, 3, 4, 3] y, int64[N, 3, 4, 3] places) {
      a = tenon.ChannelsFirst (x)
      y, places = MaxPool <kernel_shape = [2, 2]> (a)
    })");
  ExpectUnchanged(R"(
    g (float[N, H, 4, 3] x) => (uint8[N, 3, H, 4] y) <float[3] s = {1, 2, 3}> {
      a = tenon.ChannelsFirst (x)
      y = QuantizeLinear <axis = 1> (a, s)
    })");
  ExpectUnchanged(R"(
    g (float[N, H, 4, 3] x, float[N, 3, H, 4] z) => (float[N, 3, H, 4] y) {
      a = tenon.ChannelsFirst (x)
      y = Add (a, z)
    })");
  ExpectUnchanged(R"(
    g (float[N, H, 4, 1] x) => (float[?, ?, ?, ?] y) <int64[1, 8] pads = {0, 0, 1, 2, 0, 1, 3, 0}> {
      a = tenon.ChannelsFirst (x)
      y = Pad (a, pads)
    })");
}

TEST_F(LayoutPropagationTest, AlignsRegionsWithTheChannelsLastUnlessItTakesMaxima) {
  const auto graph = [](std::string_view nodes) {
    return absl::StrCat(
        "g (float[1, 5, 6, 3] x) => (y) <float[1, 4] box = {-0.5, 1.2, 4.4, 6}, int64[1] i = {0}> "
        "{",
        nodes, "}");
  };
  ExpectRewrite(
      graph("f = tenon.ChannelsFirst (x)  y = RoiAlign <output_width = 2> (f, box, i)"),
      graph(
          R"(a = tenon.RoiAlign <coordinate_transformation_mode = "half_pixel", output_width = 2> (x, box, i)
                         y = tenon.ChannelsFirst (a))"));
  ExpectUnchanged(graph(R"(f = tenon.ChannelsFirst (x)  y = RoiAlign <mode = "max"> (f, box, i))"));
}

TEST_F(LayoutPropagationTest, KeepsAMaxPoolWithAWindowOfPadding) {
  ExpectUnchanged(R"(g (float[N, 4, 4, 3] x) => (y) {
    a = tenon.ChannelsFirst (x)  y = MaxPool <kernel_shape = [1, 1], pads = [1, 0, 1, 1]> (a) })");
}

TEST_F(LayoutPropagationTest, KeepsABatchNormalizationWithAnInfiniteScale) {
  ExpectUnchanged(R"(g (float[N, 2, 1] x, float[1] m) => (y) <float[1] s = {-inf}, float[1] v = {3}>
    { a = tenon.ChannelsFirst (x)  y = BatchNormalization (a, s, v, m, v) })");
}

}  // namespace
}  // namespace tenon::core::test
