import pytest

DENSE = """g (float[N, 2] x) => (float[N, 3] y) <float[2, 3] w = {1, 2, 3, 4, 5, 6}> {
  p = MatMul (x, w)  y = Relu (p) }"""


def test_costs_are_formulas_of_open_dims(tenon):
    report = tenon.json("info", tenon.model(DENSE))
    assert (report["parameters"], report["flops"], report["peak_bytes"]) == (6, "12 * N", "24 * N")
    assert report["layers"] == [
        {"path": "main/MatMul 'p'", "op": "MatMul", "flops": "12 * N", "share": 1, "parameters": 6}
    ]
    assert (report["inputs"], report["ops"]) == ({"x": "float[N, 2]"}, {"MatMul": 1, "Relu": 1})
    pinned = tenon.json("info", "model.onnx", "--dim", "N=5")
    assert (pinned["flops"], pinned["peak_bytes"]) == (60, 120)
    assert "12 * N" in tenon("info", "model.onnx").stdout


@pytest.mark.parametrize(
    ("inputs", "node", "flops"),
    [
        (
            "float[2, 4, 8, 8] x, float[6, 2, 3, 3] w",
            "Conv <group = 2> (x, w)",
            2 * 2 * 6 * 36 * 18,
        ),
        ("float[1, 4, 8, 8] x, float[4, 3, 2, 2] w", "ConvTranspose (x, w)", 2 * 256 * 12),
        ("float[5, 2] x, float[5, 3] w", "Gemm <transA = 1> (x, w)", 60),
        ("float[7, 2, 5] x, float[5, 3] w", 'Einsum <equation = "bij,jk->bik"> (x, w)', 420),
        (
            "float[7, 2, 5] x, float[1, 9, 5] w, float[1, 9, 3] r",
            "GRU <hidden_size = 3> (x, w, r)",
            2016,
        ),
        ("float[1, 2, 3, 4] q, float[1, 2, 5, 4] k", "Attention (q, k, k)", 2 * 2 * 2 * 3 * 5 * 4),
        ("float[9] x", "Exp (x)", 0),
    ],
)
def test_flops_of_each_kind_of_product(tenon, inputs, node, flops):
    model = tenon.model(f"g ({inputs}) => (y) {{ y = {node} }}", opset=23)
    assert tenon.json("info", model)["flops"] == flops


def test_a_loop_counts_each_trip_and_an_if_its_costlier_branch(tenon):
    graph = """g (float[2, 2] x, bool c) => (y) <int64 n = {3}> {
      a = Loop (n, , x) <body = b (i, go, s) => (go, t) { t = MatMul (s, s) }>
      y = If (c) <then_branch = t () => (p) { p = MatMul (a, a) },
                  else_branch = e () => (r) { q = MatMul (a, a)  r = MatMul (q, q) }> }"""
    assert tenon.json("info", tenon.model(graph))["flops"] == (3 + 2) * 16


def test_views_and_weights_take_no_activation_memory(tenon):
    graph = """g (float[N, 4] x) => (y) <int64[3] s = {0, 2, 2}, float[2] w = {1, 2}> {
      v = Reshape (x, s)  k = Neg (w)  y = Mul (v, k) }"""
    report = tenon.json("info", tenon.model(graph))
    assert (report["parameters"], report["peak_bytes"]) == (2, "32 * N")


def test_the_peak_may_depend_on_which_dim_is_larger(tenon):
    graph = """g (float[S, 64] x) => (y) <int64[1] last = {1}> {
      a = Exp (x)  m = ReduceMax (a, last)  t = Transpose (m)  y = Add (m, t) }"""
    peak = tenon.json("info", tenon.model(graph))["peak_bytes"]
    assert [eval(peak, {"S": size}) for size in (2, 1000)] == [1024, 4_008_000]


def test_what_cannot_be_counted_is_listed(tenon):
    graph = (
        "g (float[2, 2] x) => (y) { a = MatMul (x, x)  b = acme.Mystery (a)  y = MatMul (b, x) }"
    )
    report = tenon.json("info", tenon.model(graph))
    assert report["flops"] == 16
    assert report["uncounted"] == ["main/Mystery 'b'", "main/MatMul 'y'"]
    assert "at least 16" in tenon("info", "model.onnx").stdout
