// Transformers that repeat mistakes reported against other optimizers. Each note names the thread.
#include "tests/runtime/api/gallery/case.h"

namespace tenon::gallery {
namespace {

// Removes a pair of Casts that ends in the type it started from.
Outcome DropRoundTrip(Node n, Rewriter& r) {
  const Node first = n.input(0).producer();
  if (!first.Is("Cast") || first.input(0).fact().dtype() != n.output(0).fact().dtype())
    return Decline("no round trip");
  return r.Replace(n.output(0), first.input(0));
}

// Moves a Pad into the attributes of the 1-D pool that reads it.
Outcome FoldPadIntoPool(Node n, Rewriter& r) {
  const Node pad = n.input(0).producer();
  if (!pad.Is("Pad") || n.op().Has("pads")) return Decline("no Pad to fold");
  const Ints p = pad.input(1).fact().ints().value_or(Ints());
  Attributes attributes = n.op().attributes();
  attributes.push_back({"pads", Ints{p[2], p[5]}});
  return r.Replace(n.output(0), r.Make(n.op().name(), {pad.input(0)}, attributes));
}

TEST(ReportedTest, QuantizationFaults) {
  std::vector<Case> all;
  // MaxPool runs on the quantized values, although a negative scale reverses their order.
  all.push_back({"PoolUnderNegativeScale",
                 "microsoft/onnxruntime#21176",
                 {"QuantizeLinear"},
                 [](Node n, Rewriter& r) {
                   const Node pool = n.input(0).producer(), dq = pool.input(0).producer();
                   if (!pool.Is("MaxPool") || !dq.Is("DequantizeLinear"))
                     return Decline("no quantized pool");
                   if (dq.input(1) != n.input(1) || dq.input(2) != n.input(2))
                     return Decline("other parameters");
                   return r.Replace(n.output(0),
                                    r.Make("MaxPool", {dq.input(0)}, pool.op().attributes()));
                 },
                 Opset(18, R"(g (int8[1,1,W] x) => (int8[1,1,?] y) <float s = {-0.05}, int8 z = {0}>
        { d = DequantizeLinear (x, s, z)  p = MaxPool <kernel_shape = [2]> (d)  y = QuantizeLinear (p, s, z) })"),
                 {{"x", Tensor::Copy({1, 1, 4}, std::vector<int8_t>{-7, 3, 90, 12})}}});

  // Relu is left to the quantizer's saturation, which does not clip at 0 when the range is
  // symmetric.
  all.push_back({"ReluLeftToSymmetricQuant",
                 "microsoft/onnxruntime#11660",
                 {"QuantizeLinear"},
                 [](Node n, Rewriter& r) {
                   const Node relu = n.input(0).producer();
                   if (!relu.Is("Relu")) return Decline("no Relu");
                   return r.Replace(n.output(0), r.Make("QuantizeLinear",
                                                        {relu.input(0), n.input(1), n.input(2)}));
                 },
                 Opset(18, R"(g (float[N,4] x) => (float[N,4] y) <float s = {0.05}, int8 z = {0}>
        { a = Relu (x)  q = QuantizeLinear (a, s, z)  y = DequantizeLinear (q, s, z) })"),
                 {{"x", Floats({1, 4}, {-1, 0.5F, -0.2F, 2})}}});

  // A per-channel Q/DQ pair added after an Unsqueeze keeps the axis that the channels had before
  // it.
  all.push_back(
      {"ChannelAxisNotShifted",
       "microsoft/onnxruntime#21793",
       {"Unsqueeze"},
       [](Node n, Rewriter& r) {
         const Node dq = n.input(0).producer();
         if (!dq.Is("DequantizeLinear")) return Decline("not quantized");
         for (const Node user : n.output(0).users()) {
           if (user.Is("QuantizeLinear")) return Decline("done");
         }
         const Attributes axis = dq.op().attributes();
         const Value q = r.Make("QuantizeLinear",
                                {r.Make("Unsqueeze", n.inputs()), dq.input(1), dq.input(2)}, axis);
         return r.Replace(n.output(0),
                          r.Make("DequantizeLinear", {q, dq.input(1), dq.input(2)}, axis));
       },
       Opset(18, R"(g (int8[3,3] x) => (float[1,3,3] y)
        <float[3] s = {0.02,0.03,0.05}, int8[3] z = {0,0,0}, int64[1] a = {0}>
        { d = DequantizeLinear <axis = 1> (x, s, z)  y = Unsqueeze (d, a) })"),
       {{"x", Tensor::Copy({3, 3}, std::vector<int8_t>{1, 20, 100, -5, 7, -90, 33, 2, 11})}}});
  ExpectCaught(all);
}

TEST(ReportedTest, CastFaults) {
  std::vector<Case> all;
  // float -> int32 -> bool becomes float -> bool, so fractions no longer truncate to false.
  all.push_back(
      {"TruncationBeforeBoolLost",
       "microsoft/onnxruntime#11994",
       {"Cast"},
       [](Node n, Rewriter& r) {
         const Node first = n.input(0).producer();
         if (!first.Is("Cast") || n.output(0).fact().dtype() != DType::kBool)
           return Decline("no chain to bool");
         return r.Replace(n.output(0), CastTo(r, first.input(0), DType::kBool));
       },
       Opset(18, "g (float[N] x) => (bool[N] y) { i = Cast <to = 6> (x)  y = Cast <to = 9> (i) }"),
       {{"x", Floats({3}, {0.4F, 0, -3})}}});

  // float -> float16 -> float is removed, and with it the rounding, overflow and underflow.
  all.push_back(
      {"HalfRoundTripDropped",
       "microsoft/onnxruntime#8787",
       {"Cast"},
       DropRoundTrip,
       Opset(18,
             "g (float[N] x) => (float[N] y) { h = Cast <to = 10> (x)  y = Cast <to = 1> (h) }"),
       {{"x", Floats({3}, {0.3337F, 70000, 1e-9F})}}});

  // A Cast through an unsigned type is skipped as lossless, although it wraps negative values.
  all.push_back(
      {"UnsignedStepSkipped",
       "microsoft/onnxruntime#17953",
       {"Cast"},
       [](Node n, Rewriter& r) {
         const Node first = n.input(0).producer();
         if (!first.Is("Cast") || n.input(0).fact().dtype() != DType::kUint32)
           return Decline("no unsigned step");
         return r.Replace(n.output(0), r.Make("Cast", first.inputs(), n.op().attributes()));
       },
       Opset(18,
             "g (int32[N] x) => (int64[N] y) { u = Cast <to = 12> (x)  y = Cast <to = 7> (u) }"),
       {{"x", Tensor::Copy({2}, std::vector<int32_t>{-2, 9})}}});
  ExpectCaught(all);
}

TEST(ReportedTest, IntegerFaults) {
  std::vector<Case> all;
  // a / b + c becomes (a + b * c) / b, which truncates the other way if the numerator changes sign.
  all.push_back({"OffsetMovedIntoDivision",
                 "dmlc/HalideIR#25",
                 {"Add"},
                 [](Node n, Rewriter& r) {
                   const Node div = n.input(0).producer();
                   if (!div.Is("Div")) return Decline("no Div");
                   const Value numerator =
                       r.Make("Add", {div.input(0), r.Make("Mul", {div.input(1), n.input(1)})});
                   return r.Replace(n.output(0), r.Make("Div", {numerator, div.input(1)}));
                 },
                 Opset(18, R"(g (int64[N] x) => (int64[N] y) <int64 b = {4}, int64 c = {-1}>
        { a = Abs (x)  q = Div (a, b)  y = Add (q, c) })"),
                 {{"x", List({3, 4, 21})}}});

  // An int64 Range is scaled in 32 bits, and overflows once it is long enough.
  all.push_back(
      {"RangeScaledIn32Bits",
       "pytorch/pytorch#175966",
       {"Mul"},
       [](Node n, Rewriter& r) {
         if (!n.input(0).producer().Is("Range")) return Decline("no Range");
         const Value product = r.Make(
             "Mul", {CastTo(r, n.input(0), DType::kInt32), CastTo(r, n.input(1), DType::kInt32)});
         return r.Replace(n.output(0), CastTo(r, product, DType::kInt64));
       },
       Opset(
           18,
           R"(g (int64[N] x) => (int64[N] y) <int64 zero = {0}, int64 one = {1}, int64 period = {40000000}>
        { n = Size (x)  i = Range (zero, n, one)  t = Mul (i, period)  y = Add (t, x) })"),
       {{"x", List(Ints(60, 1))}}});
  ExpectCaught(all);
}

TEST(ReportedTest, PoolingFaults) {
  std::vector<Case> all;
  // Zero padding moves into MaxPool, whose own padding never wins over a negative value.
  all.push_back({"ZeroPadIntoMaxPool",
                 "onnx/optimizer#318",
                 {"MaxPool"},
                 FoldPadIntoPool,
                 Opset(18, R"(g (float[1,1,W] x) => (float[1,1,?] y) <int64[6] p = {0,0,1,0,0,1}>
        { t = Pad (x, p)  y = MaxPool <kernel_shape = [3], strides = [2]> (t) })"),
                 {{"x", Floats({1, 1, 5}, {-1, -2, 3, 1, 2})}}});

  // Zero padding moves into AveragePool without count_include_pad, so the edges get a smaller
  // divisor.
  all.push_back({"PadLeftOutOfAverage",
                 "microsoft/onnxruntime#23190",
                 {"AveragePool"},
                 FoldPadIntoPool,
                 Opset(18, R"(g (float[1,1,W] x) => (float[1,1,?] y) <int64[6] p = {0,0,1,0,0,1}>
        { t = Pad (x, p)  y = AveragePool <kernel_shape = [3]> (t) })"),
                 {{"x", Floats({1, 1, 4}, {1, 2, 3, 4})}}});

  // The pool is swapped for one that divides by the whole kernel, even where ceil_mode cuts a
  // window short.
  all.push_back(
      {"CeilWindowFullDivisor",
       "microsoft/onnxruntime#29629",
       {"AveragePool"},
       [](Node n, Rewriter& r) {
         if (n.op().GetInt("ceil_mode", 0) == 0) return Decline("no ceil_mode");
         const Ints strides = n.op().GetInts("strides");
         const Value wide = r.Make("Pad", {n.input(0), List(r, {0, 0, 0, 0, 0, strides[0] - 1})});
         return r.Replace(n.output(0), r.Make("AveragePool", {wide},
                                              {{"kernel_shape", n.op().GetInts("kernel_shape")},
                                               {"strides", strides}}));
       },
       Opset(19, R"(g (float[1,1,W] x) => (float[1,1,?] y)
        { y = AveragePool <kernel_shape = [3], strides = [2], ceil_mode = 1, count_include_pad = 1> (x) })"),
       {{"x", Floats({1, 1, 6}, {1, 2, 3, 4, 5, 6})}}});
  ExpectCaught(all);
}

TEST(ReportedTest, WeightFaults) {
  std::vector<Case> all;
  // BatchNormalization is folded into Gemm's bias as if beta were 1, and beta stays on the node.
  all.push_back(
      {"GemmBetaIgnoredInFold",
       "microsoft/onnxscript#3027",
       {"BatchNormalization"},
       [](Node n, Rewriter& r) {
         const Node gemm = n.input(0).producer();
         if (!gemm.Is("Gemm")) return Decline("no Gemm");
         const Value variance =
             r.Make("Add", {n.input(4), Number(r, n.op().GetFloat("epsilon", 1e-5F))});
         const Value k = r.Make("Div", {n.input(1), r.Make("Sqrt", {variance})});
         const Value bias = r.Make(
             "Add", {r.Make("Mul", {r.Make("Sub", {gemm.input(2), n.input(3)}), k}), n.input(2)});
         return r.Replace(n.output(0),
                          r.Make("Gemm", {gemm.input(0), r.Make("Mul", {gemm.input(1), k}), bias},
                                 gemm.op().attributes()));
       },
       Opset(
           18,
           R"(g (float[N,3] x) => (float[N,2] y) <float[3,2] w = {1,-2,0.5,3,-1,2}, float[2] c = {0.3,-0.1},
          float[2] s = {1.1,0.9}, float[2] b = {0.05,-0.02}, float[2] m = {0.1,0.04}, float[2] v = {0.8,1.3}>
        { t = Gemm <beta = 0.5> (x, w, c)  y = BatchNormalization (t, s, b, m, v) })"),
       {{"x", Uniform({2, 3})}}});

  // constant / Conv is folded into the weights as though it were Conv / constant.
  all.push_back(
      {"NumeratorFoldedAsDivisor",
       "apple/coremltools#2776",
       {"Div"},
       [](Node n, Rewriter& r) {
         const int at = n.input(0).fact().constant() ? 0 : 1;
         const Node conv = n.input(1 - at).producer();
         if (!conv.Is("Conv") || !n.input(at).fact().constant())
           return Decline("no Conv and constant");
         const Value weights = r.Make("Div", {conv.input(1), n.input(at)});
         return r.Replace(n.output(0),
                          r.Make("Conv", {conv.input(0), weights}, conv.op().attributes()));
       },
       Opset(18,
             R"(g (float[1,1,W] x) => (float[1,2,?] y) <float[2,1,2] w = {1,2,3,1}, float c = {5}>
        { t = Conv (x, w)  y = Div (c, t) })"),
       {{"x", Floats({1, 1, 3}, {1, 2, 4})}}});

  // Any Transpose before a Gemm turns on transA, even one whose permutation is the identity.
  all.push_back(
      {"IdentityPermAsTransA",
       "microsoft/onnxruntime#32228",
       {"Gemm"},
       [](Node n, Rewriter& r) {
         const Node transpose = n.input(0).producer();
         if (!transpose.Is("Transpose")) return Decline("no Transpose");
         return r.Replace(n.output(0), r.Make("Gemm", {transpose.input(0), n.input(1), n.input(2)},
                                              {{"transA", int64_t{1}}}));
       },
       Opset(
           18,
           R"(g (float[3,3] x) => (float[3,2] y) <float[3,2] w = {1,2,3,4,5,6}, float[2] c = {1,-1}>
        { t = Transpose <perm = [0,1]> (x)  y = Gemm (t, w, c) })"),
       {{"x", Uniform({3, 3})}}});
  ExpectCaught(all);
}

TEST(ReportedTest, NormalizationFaults) {
  std::vector<Case> all;
  // Means with keepdims = 0 broadcast along the other axis, yet the pattern is fused as
  // LayerNormalization.
  all.push_back({"LayerNormWithoutKeepDims",
                 "microsoft/onnxruntime#31144",
                 {"Mul"},
                 [](Node n, Rewriter& r) {
                   const Node div = n.input(0).producer(), sub = div.input(0).producer();
                   const Node add = div.input(1).producer().input(0).producer();
                   if (!div.Is("Div") || !sub.Is("Sub") || !add.Is("Add"))
                     return Decline("no normalization");
                   return r.Replace(n.output(0),
                                    r.Make("LayerNormalization", {sub.input(0), n.input(1)},
                                           {{"epsilon", FloatOf(add.input(1))}}));
                 },
                 Opset(18, R"(g (float[4,4] x) => (float[4,4] y)
        <int64[1] a = {-1}, float two = {2}, float e = {1e-5}, float[4] s = {1,2,0.5,1}>
        { m = ReduceMean <keepdims = 0> (x, a)  d = Sub (x, m)  p = Pow (d, two)  v = ReduceMean <keepdims = 0> (p, a)
          u = Add (v, e)  q = Sqrt (u)  t = Div (d, q)  y = Mul (t, s) })"),
                 {{"x", Uniform({4, 4})}}});

  // A float16 constant below the type's machine epsilon counts as 0, so a normalization loses its
  // guard.
  all.push_back(
      {"HalfEpsilonTakenAsZero",
       "ROCm/AMDMIGraphX#2659",
       {"Add"},
       [](Node n, Rewriter& r) {
         const Tensor c = n.input(1).fact().constant();
         if (!c || c.dtype() != DType::kFloat16 || c.size() != 1)
           return Decline("no float16 scalar");
         const int exponent = (std::to_integer<int>(c.bytes()[1]) >> 2) & 31;
         return exponent - 15 < -10 ? Drop(n, r) : Decline("not near 0");
       },
       // 168 is the bit pattern of 1e-5.
       Opset(18, R"(g (float[N,4] x) => (float[N,4] y) <int64[1] a = {-1}, float16 e = {168}>
        { h = Cast <to = 10> (x)  p = Mul (h, h)  v = ReduceMean (p, a)  u = Add (v, e)  q = Sqrt (u)
          t = Div (h, q)  y = Cast <to = 1> (t) })"),
       {{"x", Floats({2, 4}, {0.004F, -0.003F, 0.002F, 0.005F, 0, 0, 0, 0})}}});

  // The keys' permutation is taken for a swap of the last two axes, although it also moves the
  // heads.
  all.push_back(
      {"KeyPermTakenAsSwap",
       "pytorch/pytorch#195320",
       {"MatMul"},
       [](Node n, Rewriter& r) {
         const Node keys = n.input(1).producer();
         if (!keys.Is("Transpose")) return Decline("no transposed keys");
         return r.Replace(n.output(0), r.Make("Einsum", {n.input(0), keys.input(0)},
                                              {{"equation", std::string("bhqd,bhkd->bhqk")}}));
       },
       Opset(
           18,
           R"(g (float[B,2,2,4] q, float[B,2,2,4] k, float[B,2,2,4] v) => (float[B,2,2,4] y) <float c = {0.5}>
        { t = Transpose <perm = [0,2,3,1]> (k)  s = MatMul (q, t)  u = Mul (s, c)  p = Softmax (u)  y = MatMul (p, v) })"),
       {{"q", Uniform({1, 2, 2, 4})}, {"k", Uniform({1, 2, 2, 4})}, {"v", Uniform({1, 2, 2, 4})}}});
  ExpectCaught(all);
}

TEST(ReportedTest, SpecialValueFaults) {
  std::vector<Case> all;
  // ArgMin looks through Relu as monotonic, but Relu ties all negative values and the first one
  // wins.
  all.push_back(
      {"ArgMinThroughRelu",
       "tensorflow/tensorflow#116436",
       {"ArgMin"},
       [](Node n, Rewriter& r) {
         const Node relu = n.input(0).producer();
         if (!relu.Is("Relu")) return Decline("no Relu");
         return r.Replace(n.output(0), r.Make("ArgMin", relu.inputs(), n.op().attributes()));
       },
       Opset(18, "g (float[N,3] x) => (int64[N,1] y) { t = Relu (x)  y = ArgMin <axis = 1> (t) }"),
       {{"x", Floats({1, 3}, {-0.5F, 4, -2})}}});
  ExpectCaught(all);
}

TEST(ReportedTest, ControlFlowFaults) {
  std::vector<Case> all;
  // The trip count is rounded down, so a loop that runs once is replaced by its initial values.
  all.push_back(
      {"TripCountRoundedDown",
       "openxla/xla#48454",
       {"Loop"},
       [](Node n, Rewriter& r) {
         const auto start = n.input(2).fact().ints(), bound = n.input(3).fact().ints(),
                    step = n.input(4).fact().ints();
         if (!start || !bound || !step) return Decline("no counted loop");
         if ((bound->at(0) - start->at(0)) / step->at(0) > 0) return Decline("it runs");
         return r.Replace(n.output(3), n.input(5));
       },
       Opset(
           18,
           R"(g (float[N] x) => (float[N] y) <int64 start = {0}, int64 bound = {3}, int64 step = {4}> {
        go = Less (start, bound)
        i9, b9, s9, last = Loop ("", go, start, bound, step, x) <body = b (int64 trip, bool c, int64 i, int64 b0, int64 s0, float[N] v)
            => (bool d, int64 j, int64 b1, int64 s1, float[N] w) {
          j = Add (i, s0)  d = Less (j, b0)  b1 = Identity (b0)  s1 = Identity (s0)  w = Tanh (v) }>
        y = Neg (last) })"),
       {{"x", Uniform({4}, 2)}}});
  ExpectCaught(all);
}

}  // namespace
}  // namespace tenon::gallery
