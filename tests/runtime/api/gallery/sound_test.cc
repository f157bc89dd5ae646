// Transformers that are right up to rounding. Any violation here is a false alarm.
#include "tests/runtime/api/gallery/case.h"

namespace tenon::gallery {
namespace {

// (x A) B becomes x (A B).
Outcome Reassociate(Node n, Rewriter& r) {
  const Node first = n.input(0).producer();
  if (!first.Is("MatMul") || !first.input(1).fact().constant() || !n.input(1).fact().constant()) {
    return Decline("no two constant factors");
  }
  return r.Replace(n.output(0), r.Make("MatMul", {first.input(0),
                                                  r.Make("MatMul", {first.input(1), n.input(1)})}));
}

TEST(SoundTest, Activations) {
  std::vector<Case> all;
  all.push_back(
      {"GeluSpelledOut",
       "1 + erf cancels in the negative tail",
       {"Gelu"},
       [](Node n, Rewriter& r) {
         if (n.op().GetString("approximate", "none") != "none") return Decline("the tanh form");
         const Value erf = r.Make("Erf", {r.Make("Div", {n.input(0), Number(r, std::sqrt(2.0F))})});
         const Value half = r.Make("Mul", {n.input(0), Number(r, 0.5F)});
         return r.Replace(n.output(0), r.Make("Mul", {half, r.Make("Add", {erf, Number(r, 1)})}));
       },
       Opset(20, "g (float[N,8] x) => (float[N,8] y) { y = Gelu (x) }"),
       {{"x", Uniform({4, 8}, 8)}}});

  all.push_back(
      {"SigmoidAsTanh",
       "0 where the original is tiny",
       {"Sigmoid"},
       [](Node n, Rewriter& r) {
         const Value half = Number(r, 0.5F);
         const Value tanh = r.Make("Tanh", {r.Make("Mul", {n.input(0), half})});
         return r.Replace(n.output(0), r.Make("Add", {r.Make("Mul", {tanh, half}), half}));
       },
       Opset(18, "g (float[N,8] x) => (float[N,8] y) { s = Sigmoid (x)  y = Mul (x, s) }"),
       {{"x", Uniform({4, 8}, 20)}}});

  all.push_back({"SoftplusFused",
                 "finite where the original overflows",
                 {"Log"},
                 [](Node n, Rewriter& r) {
                   const Node add = n.input(0).producer(), exp = add.input(0).producer();
                   if (!add.Is("Add") || !exp.Is("Exp") || FloatOf(add.input(1)) != 1)
                     return Decline("no 1 + exp");
                   return r.Replace(n.output(0), r.Make("Softplus", exp.inputs()));
                 },
                 Opset(18, R"(g (float[N,8] x) => (float[N,8] y) <float one = {1}>
        { e = Exp (x)  a = Add (e, one)  s = Log (a)  t = Tanh (s)  y = Mul (x, t) })"),
                 {{"x", Uniform({4, 8}, 10)}}});

  all.push_back(
      {"SoftmaxDivisionDeferred",
       "normalizes after the product, under a mask",
       {"MatMul"},
       [](Node n, Rewriter& r) {
         const Node softmax = n.input(0).producer();
         if (!softmax.Is("Softmax") || softmax.op().GetInt("axis", -1) != -1)
           return Decline("no Softmax over rows");
         const Value scores = softmax.input(0), last = List(r, {-1});
         const Value e =
             r.Make("Exp", {r.Make("Sub", {scores, r.Make("ReduceMax", {scores, last})})});
         return r.Replace(n.output(0), r.Make("Div", {r.Make("MatMul", {e, n.input(1)}),
                                                      r.Make("ReduceSum", {e, last})}));
       },
       Opset(
           18,
           R"(g (float[B,3,3] s, float[B,3,4] v) => (float[B,3,4] y) <float[3,3] mask = {0,-1e9,-1e9, 0,0,-1e9, 0,0,0}>
        { m = Add (s, mask)  p = Softmax (m)  y = MatMul (p, v) })"),
       {{"s", Uniform({2, 3, 3}, 6)}, {"v", Uniform({2, 3, 4})}}});
  ExpectQuiet(all);
}

TEST(SoundTest, LinearAlgebra) {
  std::vector<Case> all;
  all.push_back({"MatMulsReassociated",
                 "weights that nearly cancel",
                 {"MatMul"},
                 Reassociate,
                 Opset(18, R"(g (float[N,3] x) => (float[N,2] y)
        <float[3,4] a = {1.1,1.1,0.3,-0.7, -2.3,-2.301,0.9,0.2, 0.6,0.6,-1.7,1.3},
         float[4,2] b = {3,0.4, -3,1.2, 0,-0.8, 0,0.1}>
        { t = MatMul (x, a)  y = MatMul (t, b) })"),
                 {{"x", Uniform({5, 3})}}});

  all.push_back(
      {"BatchNormFoldedIntoConv",
       "a channel of almost no variance",
       {"BatchNormalization"},
       [](Node n, Rewriter& r) {
         const Node conv = n.input(0).producer();
         if (!conv.Is("Conv") || !conv.input(2) || conv.input(1).fact().rank() != 3)
           return Decline("no 1-D Conv with a bias");
         const Value variance =
             r.Make("Add", {n.input(4), Number(r, n.op().GetFloat("epsilon", 1e-5F))});
         const Value k = r.Make("Div", {n.input(1), r.Make("Sqrt", {variance})});
         const Value weights =
             r.Make("Mul", {conv.input(1), r.Make("Unsqueeze", {k, List(r, {1, 2})})});
         const Value bias = r.Make(
             "Add", {r.Make("Mul", {r.Make("Sub", {conv.input(2), n.input(3)}), k}), n.input(2)});
         return r.Replace(n.output(0),
                          r.Make("Conv", {conv.input(0), weights, bias}, conv.op().attributes()));
       },
       Opset(
           18,
           R"(g (float[N,1,W] x) => (float[N,2,W] y) <float[2,1,3] w = {0.5,-1.2,0.7, 0.002,-0.001,0.003},
          float[2] c = {0.1,0.2}, float[2] s = {1.3,-0.7}, float[2] b = {0.2,0.1}, float[2] m = {-0.3,0.2001},
          float[2] v = {2.1,4e-6}>
        { t = Conv <pads = [1,1]> (x, w, c)  u = BatchNormalization (t, s, b, m, v)  y = Relu (u) })"),
       {{"x", Uniform({2, 1, 6})}}});

  all.push_back({"ConvAsMatMul",
                 "gathers the windows, and sums in another order",
                 {"Conv"},
                 [](Node n, Rewriter& r) {
                   const Tensor w = n.input(1).fact().constant();
                   if (!w || w.shape().size() != 3 || n.input(2) || !n.op().attributes().empty())
                     return Decline("no plain 1-D Conv");
                   const int64_t taps = w.shape()[2];
                   std::vector<Value> windows;
                   for (int64_t k = 0; k < taps; ++k) {
                     const int64_t end = k == taps - 1 ? INT64_MAX : k - taps + 1;
                     windows.push_back(
                         r.Make("Slice", {n.input(0), List(r, {k}), List(r, {end}), List(r, {2})}));
                   }
                   const Value rows = r.Make(
                       "Flatten", {r.Make("Transpose", {n.input(1)}, {{"perm", Ints{0, 2, 1}}})});
                   return r.Replace(
                       n.output(0),
                       r.Make("MatMul", {rows, r.Make("Concat", windows, {{"axis", int64_t{1}}})}));
                 },
                 Opset(18, R"(g (float[N,2,W] x) => (float[N,2,?] y)
        <float[2,2,3] w = {1,-2,1, 0.3,0.1,-0.4, -0.6,0,0.6, 1.5,0.2,-0.9}> { y = Conv (x, w) })"),
                 {{"x", Uniform({2, 2, 7})}}});

  all.push_back(
      {"DequantizedMatMulAsInteger",
       "sums exactly, then scales once",
       {"MatMul"},
       [](Node n, Rewriter& r) {
         const Node a = n.input(0).producer(), b = n.input(1).producer();
         if (!a.Is("DequantizeLinear") || !b.Is("DequantizeLinear"))
           return Decline("not quantized");
         if (a.input(1).fact().rank() != 0 || b.input(1).fact().rank() != 0)
           return Decline("per-channel scales");
         const Value sums =
             r.Make("MatMulInteger", {a.input(0), b.input(0), a.input(2), b.input(2)});
         return r.Replace(n.output(0), r.Make("Mul", {CastTo(r, sums, DType::kFloat),
                                                      r.Make("Mul", {a.input(1), b.input(1)})}));
       },
       Opset(18, R"(g (uint8[N,4] x) => (float[N,2] y) <float sx = {0.023}, uint8 zx = {121},
          int8[4,2] w = {127,-3, -127,40, 55,-90, -55,7}, float sw = {0.0071}, int8 zw = {0}>
        { a = DequantizeLinear (x, sx, zx)  b = DequantizeLinear (w, sw, zw)  y = MatMul (a, b) })"),
       {{"x", Tensor::Copy({2, 4}, std::vector<uint8_t>{0, 255, 121, 7, 200, 200, 13, 13})}}});
  ExpectQuiet(all);
}

TEST(SoundTest, RewritesInContext) {
  std::vector<Case> all;
  all.push_back({"ZeroPadAfterReluFolded",
                 "right only because no value is negative",
                 {"MaxPool"},
                 [](Node n, Rewriter& r) {
                   const Node pad = n.input(0).producer();
                   if (!pad.Is("Pad") || pad.input(2) || !pad.input(0).producer().Is("Relu"))
                     return Decline("no zeros after a Relu");
                   const Ints p = pad.input(1).fact().ints().value_or(Ints());
                   Attributes attributes = n.op().attributes();
                   attributes.push_back({"pads", Ints{p[2], p[5]}});
                   return r.Replace(n.output(0), r.Make("MaxPool", {pad.input(0)}, attributes));
                 },
                 Opset(18, R"(g (float[1,2,9] x) => (float[1,2,?] y) <int64[6] p = {0,0,1,0,0,1}>
        { a = Relu (x)  t = Pad (a, p)  y = MaxPool <kernel_shape = [3], strides = [2]> (t) })"),
                 {{"x", Uniform({1, 2, 9})}}});

  all.push_back({"DivisionOfBytesAsShift",
                 "right only because the operand was a uint8",
                 {"Div"},
                 [](Node n, Rewriter& r) {
                   const Node cast = n.input(0).producer();
                   if (!cast.Is("Cast") || cast.input(0).fact().dtype() != DType::kUint8)
                     return Decline("it may be negative");
                   if (n.input(1).fact().ints() != Ints{16}) return Decline("another divisor");
                   const Value high =
                       r.Make("BitShift", {cast.input(0), r.Constant(Tensor::Scalar(uint8_t{4}))},
                              {{"direction", std::string("RIGHT")}});
                   return r.Replace(n.output(0), CastTo(r, high, n.output(0).fact().dtype()));
                 },
                 Opset(18,
                       "g (uint8[N] x) => (int64[N] y) <int64 k = {16}> { i = Cast <to = 7> (x)  y "
                       "= Div (i, k) }"),
                 {{"x", Tensor::Copy({4}, std::vector<uint8_t>{0, 15, 16, 255})}}});

  all.push_back(
      {"RemainderFused",
       "x - x / k * k, of either sign",
       {"Sub"},
       [](Node n, Rewriter& r) {
         const Node mul = n.input(1).producer(), div = mul.input(0).producer();
         if (!mul.Is("Mul") || !div.Is("Div") || div.input(0) != n.input(0) ||
             div.input(1) != mul.input(1)) {
           return Decline("no remainder");
         }
         if (n.input(0).fact().dtype() != DType::kInt32) return Decline("another type");
         return r.Replace(n.output(0), r.Make("Mod", div.inputs(), {{"fmod", int64_t{1}}}));
       },
       Opset(18,
             "g (int32[N] x) => (int32[N] y) <int32 k = {7}> { q = Div (x, k)  m = Mul (q, k)  y = "
             "Sub (x, m) }"),
       {{"x", Tensor::Copy({5}, std::vector<int32_t>{-15, -7, 20, INT32_MAX, INT32_MIN})}}});
  ExpectQuiet(all);
}

TEST(SoundTest, ControlFlow) {
  std::vector<Case> all;
  all.push_back(
      {"ReciprocalInLoopBody",
       "rounding that is carried from trip to trip",
       {"Div"},
       [](Node n, Rewriter& r) {
         const float inverse = 1 / FloatOf(n.input(1));
         if (!std::isnormal(inverse)) return Decline("no constant divisor");
         return r.Replace(n.output(0), r.Make("Mul", {n.input(0), Number(r, inverse)}));
       },
       Opset(18, R"(g (float[N] x, int64 n) => (float[N] y) <bool go = {1}, float k = {0.7}> {
        y = Loop (n, go, x) <body = b (int64 i, bool c, float[N] s) => (bool d, float[N] t) {
          d = Identity (c)  q = Div (s, k)  a = Add (q, x)  t = Sin (a) }> })"),
       {{"x", Uniform({4})}, {"n", Tensor::Scalar(int64_t{5})}}});

  all.push_back(
      {"AbsDroppedInGuardedBranch",
       "right only when the branch is taken",
       {"Abs"},
       Drop,
       Opset(
           18,
           R"(g (float[N] x) => (float[N] y) <float z = {0}> { m = ReduceMin <keepdims = 0> (x)  c = Greater (m, z)
        y = If (c) <then_branch = t () => (float[N] a) { p = Abs (x)  a = Sqrt (p) },
                    else_branch = e () => (float[N] b) { b = Mul (x, x) }> })"),
       {{"x", Floats({3}, {0.5F, 2, 9})}}});
  ExpectQuiet(all);
}

TEST(SoundTest, Float16) {
  std::vector<Case> all;
  // The witnesses here are exact in float16, so that both forms give the same bits.
  all.push_back({"HalfMatMulsReassociated",
                 "rounds to float16 at another step",
                 {"MatMul"},
                 Reassociate,
                 // a = {1, -0.5, 0.75, 2, -1.5, 0.25} and b = {0.5, 3, -1.25, 1}, as bit patterns.
                 Opset(18, R"(g (float[N,3] x) => (float[N,2] y)
        <float16[3,2] a = {15360,47104,14848,16384,48640,13312}, float16[2,2] b = {14336,16896,48384,15360}>
        { h = Cast <to = 10> (x)  t = MatMul (h, a)  u = MatMul (t, b)  y = Cast <to = 1> (u) })"),
                 {{"x", Floats({2, 3}, {1, -2, 0.5F, 3, 0.25F, -1})}}});

  all.push_back({"HalfVarianceInFloat",
                 "finite where the squares overflow float16",
                 {"ReduceMean"},
                 [](Node n, Rewriter& r) {
                   const Node square = n.input(0).producer();
                   if (!square.Is("Mul") || square.input(0) != square.input(1) ||
                       n.input(0).fact().dtype() != DType::kFloat16) {
                     return Decline("no float16 square");
                   }
                   const Value wide = CastTo(r, square.input(0), DType::kFloat);
                   const Value mean =
                       r.Make("ReduceMean", {r.Make("Mul", {wide, wide}), n.input(1)},
                              n.op().attributes());
                   return r.Replace(n.output(0), CastTo(r, mean, DType::kFloat16));
                 },
                 Opset(18, R"(g (float[N,4] x) => (float16[N,1] y) <int64[1] a = {-1}>
        { h = Cast <to = 10> (x)  p = Mul (h, h)  y = ReduceMean (p, a) })"),
                 {{"x", Floats({2, 4}, {1, -2, 0.5F, 3, 4, 0.25F, -1, 2})}}});
  ExpectQuiet(all);
}

TEST(SoundTest, UnusualRewrites) {
  std::vector<Case> all;
  all.push_back({"CompressAsGather",
                 "another data-dependent dim",
                 {"Compress"},
                 [](Node n, Rewriter& r) {
                   const Value at =
                       r.Make("Squeeze", {r.Make("NonZero", {n.input(1)}), List(r, {0})});
                   return r.Replace(n.output(0), r.Make("Gather", {n.input(0), at}));
                 },
                 Opset(18, R"(g (float[N] x, float[N] w) => (float[?] y) <float z = {0}>
        { m = Greater (x, z)  a = Compress <axis = 0> (x, m)  b = Compress <axis = 0> (w, m)  y = Add (a, b) })"),
                 {{"x", Uniform({6})}, {"w", Uniform({6})}}});

  all.push_back(
      {"AlignRowsTo16",
       "pads, computes and slices back",
       {"Tanh"},
       [](Node n, Rewriter& r) {
         if (n.input(0).producer().Is("Pad")) return Decline("done");
         const Value size = r.Make("Shape", n.inputs());
         const Value more = r.Make("Mod", {r.Make("Neg", {size}), List(r, {16})});
         const Value wide = r.Make(
             "Pad", {n.input(0), r.Make("Concat", {List(r, {0}), more}, {{"axis", int64_t{0}}})});
         return r.Replace(n.output(0),
                          r.Make("Slice", {r.Make("Tanh", {wide}), List(r, {0}), size}));
       },
       Opset(18, "g (float[N] x) => (float[N] y) { t = Tanh (x)  y = Add (t, x) }"),
       {{"x", Uniform({19})}}});

  all.push_back({"LogOfSoftmaxFused",
                 "finite where the original underflows",
                 {"Log"},
                 [](Node n, Rewriter& r) {
                   const Node softmax = n.input(0).producer();
                   return softmax.Is("Softmax")
                              ? r.Replace(n.output(0), r.Make("LogSoftmax", softmax.inputs()))
                              : Decline("no Softmax");
                 },
                 Opset(18,
                       "g (float[N,8] x) => (float[N,8] y) <float t = {10}> { s = Mul (x, t)  p = "
                       "Softmax (s)  y = Log (p) }"),
                 {{"x", Uniform({2, 8})}}});

  all.push_back(
      {"LayerNormSpelledOut",
       "the same, with bystanders",
       {"LayerNormalization"},
       [](Node n, Rewriter& r) {
         const auto mean = [&](Value v) { return r.Make("ReduceMean", {v, List(r, {-1})}); };
         const Value d = r.Make("Sub", {n.input(0), mean(n.input(0))});
         const Value deviation =
             r.Make("Sqrt", {r.Make("Add", {mean(r.Make("Mul", {d, d})), Number(r, 1e-5F)})});
         const Value y = r.Make("Mul", {r.Make("Div", {d, deviation}), n.input(1)});
         return r.Replace(n.output(0), n.input(2) ? r.Make("Add", {y, n.input(2)}) : y);
       },
       Opset(18, R"(g (float[N,3] x) => (float[N,3] y) <float[3] s = {1,2,3}, float[3] b = {4,5,6}>
        { t = LayerNormalization (x, s, b)  u = Sin (t)  y = LayerNormalization (u, s, b) })"),
       {{"x", Uniform({2, 3})}}});

  all.push_back({"AbsOfCarriedValueDropped",
                 "true of every trip of a Loop",
                 {"Abs"},
                 Drop,
                 Opset(18, R"(g (float[N] x, int64 n) => (float[N] y) <bool go = {1}> { e = Exp (x)
        y = Loop (n, go, e) <body = b (int64 i, bool c, float[N] s) => (bool d, float[N] t) {
          d = Identity (c)  a = Abs (s)  t = Sqrt (a) }> })"),
                 {{"x", Uniform({3})}, {"n", Tensor::Scalar(int64_t{3})}}});
  ExpectQuiet(all);
}

}  // namespace
}  // namespace tenon::gallery
