#include "absl/strings/substitute.h"
#include "tests/support/transformer_fixture.h"

namespace tenon::core::test {
namespace {

class TransposePropagationTest : public TransformerTest {
 protected:
  TransposePropagationTest() : TransformerTest({"TransposePropagation", "DeadCodeElimination"}) {}
};

// `nodes` make u of t, which is x with its channels last. y is u with its channels first.
std::string ChannelsLast(std::string_view constants, std::string_view nodes) {
  return absl::StrCat("g (float[N, 2, H, W] x) => (y) ", constants,
                      " { t = Transpose <perm = [0, 2, 3, 1]> (x) ", nodes,
                      " y = Transpose <perm = [0, 3, 1, 2]> (u) }");
}

std::string ChannelsFirst(std::string_view constants, std::string_view nodes) {
  return absl::StrCat("g (float[N, 2, H, W] x) => (y) ", constants, " { ", nodes, " }");
}

TEST_F(TransposePropagationTest, CrossesElementwiseOperatorsAndTransposesTheirConstants) {
  ExpectRewrite(ChannelsLast("<float[2] c = {1, 2}, float top = {3}>",
                             R"(s = Add (t, c) u = Clip (s, "", top))"),
                ChannelsFirst("<float[1, 2, 1, 1] c = {1, 2}, float top = {3}>",
                              R"(s = Add (x, c) y = Clip (s, "", top))"));
}

TEST_F(TransposePropagationTest, CrossesTheForkAndTheJoinOfASkipConnection) {
  ExpectRewrite(R"(
    g (float[N, 1, 4] x) => (y) <float[1, 1, 3] w = {1, 2, 3}, int64[6] pads = {0, 1, 0, 0, 1, 0}> {
      t = Transpose <perm = [0, 2, 1]> (x) skip = Elu (t) p = Pad <mode = "reflect"> (skip, pads)
      a = Transpose <perm = [0, 2, 1]> (p) b = Conv (a, w) c = Transpose <perm = [0, 2, 1]> (b)
      u = Concat <axis = -1> (skip, c) y = Transpose <perm = [0, 2, 1]> (u)
    })",
                R"(
    g (float[N, 1, 4] x) => (y) <float[1, 1, 3] w = {1, 2, 3}, int64[6] pads = {0, 0, 1, 0, 0, 1}> {
      skip = Elu (x) p = Pad <mode = "reflect"> (skip, pads) b = Conv (p, w) y = Concat <axis = 1> (skip, b)
    })");
}

TEST_F(TransposePropagationTest, TakesALongResidualStreamAtOnce) {
  const std::string head = "g (float[N, 1, 3] x) => (y) <float[1, 1, 1] w = {0.5}> ";
  std::string last = head + "{ t = Transpose <perm = [0, 2, 1]> (x) s0 = Neg (t)";
  std::string first = head + "{ s0 = Neg (x)";
  for (int i = 0; i < 12; ++i) {
    last += absl::Substitute(
        " a$0 = Transpose <perm = [0, 2, 1]> (s$0) b$0 = Conv (a$0, w)"
        " c$0 = Transpose <perm = [0, 2, 1]> (b$0) s$1 = Add (s$0, c$0)",
        i, i + 1);
    first += absl::Substitute(" b$0 = Conv (s$0, w) s$1 = Add (s$0, b$0)", i, i + 1);
  }
  ExpectRewrite(last + " r = Relu (s12) y = Transpose <perm = [0, 2, 1]> (r) }",
                first + " y = Relu (s12) }");
}

TEST_F(TransposePropagationTest, RenumbersAnAxis) {
  ExpectRewrite(ChannelsLast("", "a, b = Split <axis = -1> (t) u = Mul (a, b)"),
                ChannelsFirst("", "a, b = Split <axis = 1> (x) y = Mul (a, b)"), 13);
  ExpectRewrite(ChannelsLast("<int64[2] i = {1, 0}>", "u = Gather <axis = 3> (t, i)"),
                ChannelsFirst("<int64[2] i = {1, 0}>", "y = Gather <axis = 1> (x, i)"));
  ExpectRewrite(ChannelsLast("", "u = ArgMax <axis = -1> (t)"),
                ChannelsFirst("", "y = ArgMax <axis = 1> (x)"));
  ExpectRewrite(ChannelsLast("<int32 a = {1}>", "u = CumSum (t, a)"),
                ChannelsFirst("<int32 a = {2}>", "y = CumSum (x, a)"));
  ExpectRewrite(ChannelsLast("<int64[1] k = {1}>", "u, i = TopK (t, k)"),
                ChannelsFirst("<int64[1] k = {1}>", "y, i = TopK <axis = 1> (x, k)"));
}

TEST_F(TransposePropagationTest, CrossesASoftmaxOnlyFromOpset13) {
  ExpectRewrite(ChannelsLast("", "u = Softmax (t)"),
                ChannelsFirst("", "y = Softmax <axis = 1> (x)"), 13);
  ExpectUnchanged(ChannelsLast("", "u = Softmax (t)"), 12);
}

TEST_F(TransposePropagationTest, GivesASliceItsAxes) {
  ExpectRewrite(ChannelsLast("<int32[2] a = {0, 1}, int32[2] b = {1, 3}>", "u = Slice (t, a, b)"),
                ChannelsFirst("<int32[2] a = {0, 1}, int32[2] b = {1, 3}, int32[2] c = {0, 2}>",
                              "y = Slice (x, a, b, c)"));
  ExpectRewrite(ChannelsLast("", "u = Slice <starts = [1], ends = [2], axes = [3]> (t)"),
                ChannelsFirst("", "y = Slice <starts = [1], ends = [2], axes = [1]> (x)"), 9);
}

TEST_F(TransposePropagationTest, ReordersListsThatHaveAnEntryForEachAxis) {
  ExpectRewrite(ChannelsLast("", "u = Pad <pads = [0, 1, 2, 3, 0, 4, 5, 6]> (t)"),
                ChannelsFirst("", "y = Pad <pads = [0, 3, 1, 2, 0, 6, 4, 5]> (x)"), 10);
  ExpectRewrite(ChannelsLast("<int64[4] r = {1, 2, 1, 3}>", "u = Tile (t, r)"),
                ChannelsFirst("<int64[4] r = {1, 3, 2, 1}>", "y = Tile (x, r)"));
  ExpectRewrite(
      ChannelsLast("<float[4] s = {1, 2, 4, 1}>", R"(u = Resize <mode = "linear"> (t, "", s))"),
      ChannelsFirst("<float[4] s = {1, 1, 2, 4}>", R"(y = Resize <mode = "linear"> (x, "", s))"));
}

TEST_F(TransposePropagationTest, KeepsTheChannelsFirstForAnInterpolation) {
  ExpectUnchanged(R"(
    g (float[N, 3, 3, 2] x) => (y) <float[4] s = {1, 1, 2, 2}> {
      t = Transpose <perm = [0, 3, 1, 2]> (x) u = Resize <mode = "cubic"> (t, "", s)
      y = Transpose <perm = [0, 2, 3, 1]> (u)
    })");
}

TEST_F(TransposePropagationTest, CrossesAReductionThatKeepsItsAxes) {
  ExpectRewrite(ChannelsLast("", "m = ReduceMean <axes = [1, 2]> (t) u = Sub (t, m)"),
                ChannelsFirst("", "m = ReduceMean <axes = [2, 3]> (x) y = Sub (x, m)"), 13);
}

TEST_F(TransposePropagationTest, EndsAtAReductionThatDropsTheMovedAxes) {
  ExpectRewrite(
      ChannelsFirst("<int64[2] a = {1, 2}>",
                    "t = Transpose <perm = [0, 2, 3, 1]> (x) y = ReduceSum <keepdims = 0> (t, a)"),
      ChannelsFirst("<int64[2] a = {2, 3}>", "y = ReduceSum <keepdims = 0> (x, a)"));
  ExpectUnchanged(
      ChannelsFirst("<int64[1] a = {1}>",
                    "t = Transpose <perm = [0, 2, 3, 1]> (x) y = ReduceSum <keepdims = 0> (t, a)"));
}

TEST_F(TransposePropagationTest, MovesQuantizationAsAWhole) {
  constexpr std::string_view kScales = "<float[2] s = {0.5, 0.25}, int8[2] z = {0, 1}>";
  ExpectRewrite(
      ChannelsLast(
          kScales,
          "q = QuantizeLinear <axis = 3> (t, s, z) u = DequantizeLinear <axis = 3> (q, s, z)"),
      ChannelsFirst(
          kScales,
          "q = QuantizeLinear <axis = 1> (x, s, z) y = DequantizeLinear <axis = 1> (q, s, z)"));
}

TEST_F(TransposePropagationTest, DoesNotPartAnOperatorFromItsDequantizeLinear) {
  ExpectRewrite(R"(
    g (float[A, B] x, int8[B, A] q) => (y) <float s = {0.5}> {
      t = Transpose (x) d = DequantizeLinear (q, s) u = Add (t, d) y = Transpose (u)
    })",
                R"(
    g (float[A, B] x, int8[B, A] q) => (y) <float s = {0.5}> {
      t = Transpose <perm = [1, 0]> (q) d = DequantizeLinear (t, s) y = Add (x, d)
    })");
}

TEST_F(TransposePropagationTest, MovesToAnotherOperandWhenThatSavesOne) {
  ExpectRewrite(
      "g (float[A, B] x, float[B, A] z) => (y) { t = Transpose (x) u = Sub (t, z) y = Transpose "
      "(u) }",
      "g (float[A, B] x, float[B, A] z) => (y) { t = Transpose <perm = [1, 0]> (z) y = Sub (x, t) "
      "}");
}

TEST_F(TransposePropagationTest, SharesATransposeThatItsOperandHasAlready) {
  ExpectRewrite("g (float[A, B] x) => (t, y) { u = Relu (x) y = Transpose (u) t = Transpose (x) }",
                "g (float[A, B] x) => (t, y) { t = Transpose <perm = [1, 0]> (x) y = Relu (t) }");
}

TEST_F(TransposePropagationTest, GivesAnOperandOfLowerRankItsAxes) {
  ExpectRewrite(
      "g (float[2, 2] x, float[2] z) => (y) { t = Transpose (x) u = Add (t, z) y = Transpose (u) }",
      "g (float[2, 2] x, float[2] z) => (y) <int64[1] a = {1}> { c = Unsqueeze (z, a) y = Add (x, "
      "c) }");
}

TEST_F(TransposePropagationTest, TransposesBackAValueThatIsNeededAsItWas) {
  ExpectRewrite("g (float[A, B] x) => (u, y) { t = Transpose (x) u = Relu (t) y = Transpose (u) }",
                "g (float[A, B] x) => (u, y) { y = Relu (x) u = Transpose <perm = [1, 0]> (y) }");
}

TEST_F(TransposePropagationTest, LetsAShapeReadTheOtherLayout) {
  ExpectRewrite(
      "g (float[A, B] x) => (s, y) { t = Transpose (x) u = Relu (t) s = Shape (u) y = Transpose "
      "(u) }",
      "g (float[A, B] x) => (s, y) <int64[2] i = {1, 0}> { y = Relu (x) d = Shape (y) s = Gather "
      "(d, i) }");
}

TEST_F(TransposePropagationTest, DoesNotMoveForNothing) {
  ExpectUnchanged("g (float[A, B] x) => (y) { u = Relu (x) y = Transpose (u) }");
  ExpectUnchanged("g (float[A, A] x) => (y) { u = Relu (x) t = Transpose (u) y = Sub (u, t) }");
  ExpectUnchanged(ChannelsLast("", "u = Trilu (t)"));
}

TEST_F(TransposePropagationTest, KeepsWhatASubgraphReads) {
  ExpectUnchanged(R"(
    g (float[A, B] x, bool c) => (y) {
      t = Transpose (x)
      y = If (c) <then_branch = a () => (p) { u = Relu (t) p = Transpose (u) }, else_branch = b () => (q) { q = Neg (x) }>
    })");
}

TEST_F(TransposePropagationTest, CrossesTheViewsBetweenTwoConvolutionsOfOneAxis) {
  ExpectRewrite(R"(
    g (float[N, 2, 1, T] x) => (y) <int64[1] a = {1}> {
      t = Transpose <perm = [0, 2, 3, 1]> (x) s = Squeeze (t, a) r = Relu (s) u = Unsqueeze (r, a)
      y = Transpose <perm = [0, 3, 1, 2]> (u)
    })",
                R"(
    g (float[N, 2, 1, T] x) => (y) <int64[1] a = {2}, int64[1] b = {2}> {
      s = Squeeze (x, a) r = Relu (s) y = Unsqueeze (r, b)
    })");
}

TEST_F(TransposePropagationTest, CrossesAnUpsamplingByRepetition) {
  ExpectRewrite(R"(
    g (float[N, 3, 4] x) => (y) <int64[1] a = {2}, int64[4] r = {1, 1, 2, 1}, int64[3] s = {0, 8, 3}> {
      t = Transpose <perm = [0, 2, 1]> (x) u = Unsqueeze (t, a) v = Tile (u, r) w = Reshape (v, s)
      y = Transpose <perm = [0, 2, 1]> (w)
    })",
                R"(
    g (float[N, 3, 4] x) => (y) <int64[1] a = {3}, int64[4] r = {1, 1, 1, 2}, int64[3] s = {0, 3, 8}> {
      u = Unsqueeze (x, a) v = Tile (u, r) y = Reshape (v, s)
    })");
}

TEST_F(TransposePropagationTest, StopsAtAViewThatCutsAcrossAxes) {
  ExpectUnchanged(R"(
    g (float[2, 3, 4] x) => (y) <int64[3] s = {2, 3, 4}> {
      t = Transpose <perm = [0, 2, 1]> (x) u = Reshape (t, s) y = Transpose <perm = [0, 2, 1]> (u)
    })");
}

}  // namespace
}  // namespace tenon::core::test
