// Transformers whose faults show only on some data or at some sizes.
#include "tests/runtime/api/gallery/case.h"

namespace tenon::gallery {
namespace {

TEST(BrokenTest, ShapeFaults) {
  std::vector<Case> all;
  all.push_back(
      {"PadFoldedOneShort",
       "shape, at odd sizes",
       {"Conv"},
       [](Node n, Rewriter& r) {
         const Node pad = n.input(0).producer();
         if (!pad.Is("Pad")) return Decline("no Pad");
         const Ints p = pad.input(1).fact().ints().value_or(Ints());
         return r.Replace(n.output(0),
                          r.Make("Conv", {pad.input(0), n.input(1)},
                                 {{"strides", Ints{2}}, {"pads", Ints{p[2], p[5] - 1}}}));
       },
       Opset(
           18,
           R"(g (float[1,1,W] x) => (float[1,1,?] y) <int64[6] p = {0,0,1,0,0,1}, float[1,1,3] w = {1,2,3}>
        { t = Pad (x, p)  y = Conv <strides = [2]> (t, w) })"),
       {{"x", Uniform({1, 1, 7})}}});

  // (48 - W % 48) % 48 loses its outer Mod.
  all.push_back({"WindowPadAlwaysAdded",
                 "shape, at multiples of 48",
                 {"Mod"},
                 [](Node n, Rewriter& r) {
                   return n.input(0).producer().Is("Sub") ? Drop(n, r) : Decline("inner");
                 },
                 Opset(18, R"(g (float[1,1,W] x) => (float[1,1,?] y)
        <int64[1] m = {48}, int64[5] z = {0,0,0,0,0}, float[1,1,3] w = {1,2,3}>
        { c = Conv (x, w)  s = Shape <start = 2> (c)  a = Mod (s, m)  b = Sub (m, a)  e = Mod (b, m)
          p = Concat <axis = 0> (z, e)  y = Pad (c, p) })"),
                 {{"x", Uniform({1, 1, 50})}}});

  all.push_back({"AllowZeroLost",
                 "shape, at size 0",
                 {"Reshape"},
                 Forget("allowzero"),
                 Opset(18, R"(g (float[A,B] x) => (float[?,?] y) {
        a = Shape <end = 1> (x)  b = Shape <start = 1> (x)  s = Concat <axis = 0> (b, a)
        y = Reshape <allowzero = 1> (x, s) })"),
                 {{"x", Uniform({3, 0})}}});

  all.push_back({"CompressDropped",
                 "data-dependent dim, in an If",
                 {"Compress"},
                 Drop,
                 Opset(18, R"(g (float[N] x, bool c) => (float[?] y) <float z = {0}> {
        y = If (c) <then_branch = t () => (float[?] a) { m = Greater (x, z)  k = Compress <axis = 0> (x, m)  a = Sin (k) },
                    else_branch = e () => (float[?] b) { b = Cos (x) }> })"),
                 {{"x", Floats({3}, {1, -1, 2})}, {"c", Tensor::Scalar(true)}}});
  ExpectCaught(all);
}

TEST(BrokenTest, SmallErrors) {
  std::vector<Case> all;
  all.push_back({"SameLowerAsUpper",
                 "padding on the wrong side",
                 {"Conv"},
                 [](Node n, Rewriter& r) {
                   if (n.op().GetString("auto_pad", "") != "SAME_LOWER")
                     return Decline("other padding");
                   return Without(n, r, "auto_pad", {{"auto_pad", std::string("SAME_UPPER")}});
                 },
                 Opset(18, R"(g (float[1,1,W] x) => (float[1,1,?] y) <float[1,1,3] w = {1,2,3}>
        { y = Conv <auto_pad = "SAME_LOWER", strides = [2]> (x, w) })"),
                 {{"x", Uniform({1, 1, 8})}}});

  all.push_back({"EpsilonForgotten",
                 "1e-12 becomes 1e-5",
                 {"LayerNormalization"},
                 Forget("epsilon"),
                 Opset(18, R"(g (float[N,8] x) => (float[N,8] y) <float[8] s = {1,2,1,1,1,1,1,1}>
        { y = LayerNormalization <epsilon = 1e-12> (x, s) })"),
                 {{"x", Uniform({2, 8}, 0.01F)}}});

  // scores * scale + mask loses its scale: a gross error, beside the mask's large numbers.
  all.push_back({"ScaleLostBesideMask",
                 "8 times too large, beside -3e38",
                 {"Add"},
                 [](Node n, Rewriter& r) {
                   const Node scale = n.input(0).producer();
                   if (!scale.Is("Mul")) return Decline("no scale");
                   return r.Replace(n.output(0), r.Make("Add", {scale.input(0), n.input(1)}));
                 },
                 Opset(18, R"(g (float[N,4,4] x) => (float[N,4,4] y) <float s = {0.125},
          float[4,4] mask = {0,-3e38,-3e38,-3e38, 0,0,-3e38,-3e38, 0,0,0,-3e38, 0,0,0,0}>
        { t = Mul (x, s)  u = Add (t, mask)  y = Softmax (u) })"),
                 {{"x", Uniform({1, 4, 4}, 4)}}});
  ExpectCaught(all);
}

TEST(BrokenTest, DataFaults) {
  std::vector<Case> all;
  all.push_back(
      {"FmodForgotten",
       "negative integers",
       {"Mod"},
       Forget("fmod"),
       Opset(18, "g (int64[N] x) => (int64[N] y) <int64 m = {3}> { y = Mod <fmod = 1> (x, m) }"),
       {{"x", List({-4, 5})}}});

  all.push_back({"PixelsReadAsSigned",
                 "uint8 above 127",
                 {"Cast"},
                 [](Node n, Rewriter& r) {
                   if (n.input(0).fact().dtype() != DType::kUint8 || n.op().GetInt("to", 0) != 1)
                     return Decline("other types");
                   return r.Replace(n.output(0),
                                    CastTo(r, CastTo(r, n.input(0), DType::kInt8), DType::kFloat));
                 },
                 Opset(18, "g (uint8[N,3] x) => (float[N,3] y) { y = Cast <to = 1> (x) }"),
                 {{"x", Tensor::Copy({1, 3}, std::vector<uint8_t>{0, 128, 255})}}});

  all.push_back({"LastIndexForgotten",
                 "ties",
                 {"ArgMax"},
                 Forget("select_last_index"),
                 Opset(18,
                       "g (float[N,4] x) => (int64[N,1] y) { y = ArgMax <axis = 1, "
                       "select_last_index = 1> (x) }"),
                 {{"x", Floats({1, 4}, {2, 2, 1, 0})}}});

  all.push_back({"NanGuardDropped",
                 "NaN",
                 {"Where"},
                 [](Node n, Rewriter& r) { return r.Replace(n.output(0), n.input(2)); },
                 Opset(18,
                       "g (float[N] x) => (float[N] y) <float z = {0}> { m = IsNaN (x)  t = Where "
                       "(m, z, x)  y = Sin (t) }"),
                 {{"x", Floats({2}, {NAN, 1})}}});

  all.push_back(
      {"ClipAt20AsRelu",
       "floats above the graph's own 20",
       {"Clip"},
       [](Node n, Rewriter& r) { return r.Replace(n.output(0), r.Make("Relu", {n.input(0)})); },
       Opset(18,
             "g (float[N,8] x) => (float[N,8] y) <float a = {0}, float b = {20}> { y = Clip (x, a, "
             "b) }"),
       {{"x", Uniform({2, 8}, 50)}}});

  all.push_back(
      {"SlidingWindowDropped",
       "sequences above 32",
       {"Trilu"},
       [](Node n, Rewriter& r) { return n.input(1) ? Drop(n, r) : Decline("the causal half"); },
       Opset(18, R"(g (float[S,S] x) => (float[S,S] y) <int64 w = {-32}>
        { c = Trilu <upper = 0> (x)  t = Trilu <upper = 1> (c, w)  y = Sin (t) })"),
       {{"x", Uniform({40, 40})}}});

  all.push_back({"ScatterAddAsOverwrite",
                 "repeated indices",
                 {"ScatterElements"},
                 Forget("reduction"),
                 Opset(18, R"(g (int64[N] i, float[N] u) => (float[4] y) <float[4] z = {0,0,0,0}>
        { y = ScatterElements <reduction = "add"> (z, i, u) })"),
                 {{"i", List({1, 1})}, {"u", Floats({2}, {1, 2})}}});
  ExpectCaught(all);
}

TEST(BrokenTest, ControlFlowFaults) {
  std::vector<Case> all;
  all.push_back(
      {"WrongInKeyedBranch",
       "gross, where rate == 16000",
       {"Sin"},
       Drop,
       Opset(18,
             R"(g (float[N] x, int64 rate) => (float[N] y) <int64 k = {16000}> { c = Equal (rate, k)
        y = If (c) <then_branch = t () => (float[N] a) { s = Sin (x)  a = Neg (s) },
                    else_branch = e () => (float[N] b) { b = Cos (x) }> })"),
       {{"x", Uniform({4}, 3)}, {"rate", Tensor::Scalar(int64_t{16000})}}});

  all.push_back({"StateTakenAsItsStart",
                 "a Scan's second step",
                 {"Add"},
                 [](Node n, Rewriter& r) { return r.Replace(n.output(0), n.input(1)); },
                 Opset(18, R"(g (float[T,2] x) => (float[2] y) <float[2] z = {0,0}> {
        y = Scan (z, x) <num_scan_inputs = 1, body = b (float[2] s, float[2] v) => (float[2] t) {
          u = Add (s, v)  t = Tanh (u) }> })"),
                 {{"x", Uniform({3, 2})}}});
  ExpectCaught(all);
}

}  // namespace
}  // namespace tenon::gallery
