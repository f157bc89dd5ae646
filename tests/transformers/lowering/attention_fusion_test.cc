#include "tests/support/lowering_fixture.h"

namespace tenon::core::test {
namespace {

class AttentionFusionTest : public LoweringTest {
 protected:
  AttentionFusionTest() : LoweringTest({"AttentionFusion"}) {}
};

TEST_F(AttentionFusionTest, ReadsThroughTransposesAndScales) {
  ExpectRewrite(R"(
    g (float[B, L, 2, 4] q, float[B, S, 2, 4] k, float[B, S, 2, 3] v, float[B, 1, 1, S] bias) => (float[B, 2, L, 3] y)
    <float half = {0.5}, float four = {4.0}> {
      qt = Transpose <perm = [0, 2, 1, 3]> (q)
      kt = Transpose <perm = [0, 2, 3, 1]> (k)
      vt = Transpose <perm = [0, 2, 1, 3]> (v)
      qs = Mul (half, qt)
      s = MatMul (qs, kt)
      t = Div (s, four)
      u = Add (bias, t)
      p = Softmax (u)
      y = MatMul (p, vt)
    })",
                R"(
    g (float[B, L, 2, 4] q, float[B, S, 2, 4] k, float[B, S, 2, 3] v, float[B, 1, 1, S] bias) => (float[B, 2, L, 3] y)
    <float half = {0.5}, float four = {4.0}> {
      a = tenon.Attention <scale = 0.125, tokens_first = [1, 1, 1]> (q, k, v, "", bias)
      y = Transpose <perm = [0, 2, 1, 3]> (a)
    })");
}

TEST_F(AttentionFusionTest, TakesAMaskAndTheZeroingOfEmptyRows) {
  ExpectRewrite(R"(
    g (float[B, 2, L, 4] q, float[B, 2, S, 4] k, float[B, 2, S, 3] v, bool[L, S] keep) => (float[?, ?, ?, ?] y)
    <float lowest = {-inf}, float zero = {0.0}> {
      kt = Transpose <perm = [0, 1, 3, 2]> (k)
      s = MatMul (q, kt)
      t = Where (keep, s, lowest)
      p = Softmax (t)
      bad = IsNaN (p)
      w = Where (bad, zero, p)
      y = MatMul (w, v)
    })",
                R"(
    g (float[B, 2, L, 4] q, float[B, 2, S, 4] k, float[B, 2, S, 3] v, bool[L, S] keep) => (float[?, ?, ?, ?] y)
    <float lowest = {-inf}, float zero = {0.0}> {
      a = tenon.Attention <scale = 1.0, tokens_first = [0, 0, 0], masked = 0, fill = -inf, zero_nans = 1> (q, k, v, keep)
      y = Transpose <perm = [0, 2, 1, 3]> (a)
    })");
}

TEST_F(AttentionFusionTest, SharesRepeatedHeads) {
  ExpectRewrite(R"(
    g (float[1, 4, L, 3] q, float[1, 2, 5, 3] kv) => (float[1, 4, L, 3] y)
    <int64[1] axes = {2}, int64[5] wide = {1, 2, 2, 5, 3}, int64[4] flat = {1, 4, 5, 3}> {
      u = Unsqueeze (kv, axes)
      e = Expand (u, wide)
      k = Reshape (e, flat)
      kt = Transpose <perm = [0, 1, 3, 2]> (k)
      s = MatMul (q, kt)
      p = Softmax (s)
      y = MatMul (p, k)
    })",
                R"(
    g (float[1, 4, L, 3] q, float[1, 2, 5, 3] kv) => (float[1, 4, L, 3] y)
    <int64[1] axes = {2}, int64[5] wide = {1, 2, 2, 5, 3}, int64[4] flat = {1, 4, 5, 3}> {
      a = tenon.Attention <scale = 1.0, tokens_first = [0, 0, 0]> (q, kv, kv)
      y = Transpose <perm = [0, 2, 1, 3]> (a)
    })");
}

TEST_F(AttentionFusionTest, GivesThreeAxesOneHead) {
  ExpectRewrite(R"(
    g (float[B, L, 4] x) => (float[B, L, 4] y) <int64[1] one = {1}, int64[1] two = {2}> {
      t = Transpose <perm = [0, 2, 1]> (x)
      s = MatMul (x, t)
      p = Softmax (s)
      y = MatMul (p, x)
    })",
                R"(
    g (float[B, L, 4] x) => (float[B, L, 4] y) <int64[1] one = {1}, int64[1] two = {2}> {
      q = Unsqueeze (x, one)
      k = Unsqueeze (x, one)
      v = Unsqueeze (x, one)
      a = tenon.Attention <scale = 1.0, tokens_first = [0, 0, 0]> (q, k, v)
      y = Squeeze (a, two)
    })");
}

TEST_F(AttentionFusionTest, KeepsLookalikes) {
  ExpectUnchanged(R"(
    g (float[B, 2, L, 4] q, float[B, 2, S, 4] k, float[B, 2, S, 3] v) => (float[?, ?, ?, ?] y) {
      kt = Transpose <perm = [0, 1, 3, 2]> (k)
      s = MatMul (q, kt)
      p = Softmax <axis = 2> (s)
      y = MatMul (p, v)
    })");
  ExpectUnchanged(R"(
    g (float[B, 2, L, 4] q, float[B, 2, S, 4] k, float[B, 2, S, 3] v) => (float[?, ?, ?, ?] y, float[B, 2, L, S] p) {
      kt = Transpose <perm = [0, 1, 3, 2]> (k)
      s = MatMul (q, kt)
      p = Softmax (s)
      y = MatMul (p, v)
    })");
  ExpectUnchanged(R"(
    g (float[B, 2, L, 4] q, float[B, 2, S, 4] k, float[B, 2, S, 3] v, float[C, 1, 1, S] bias) => (float[?, ?, ?, ?] y) {
      kt = Transpose <perm = [0, 1, 3, 2]> (k)
      s = MatMul (q, kt)
      t = Add (s, bias)
      p = Softmax (t)
      y = MatMul (p, v)
    })");
  ExpectUnchanged(R"(
    g (float[B, 2, L, 4] q, float[B, 2, S, 4] k, float[B, 2, S, 3] v) => (float[?, ?, ?, ?] y) <float zero = {0.0}> {
      kt = Transpose <perm = [0, 1, 3, 2]> (k)
      s = MatMul (q, kt)
      t = Mul (s, zero)
      p = Softmax (t)
      y = MatMul (p, v)
    })");
  ExpectUnchanged(R"(
    g (float[2, 2, L, 4] q, float[1, 2, S, 4] k, float[1, 2, S, 3] v) => (float[2, 2, L, 3] y) {
      kt = Transpose <perm = [0, 1, 3, 2]> (k)
      s = MatMul (q, kt)
      p = Softmax (s)
      y = MatMul (p, v)
    })");
}

}  // namespace
}  // namespace tenon::core::test
