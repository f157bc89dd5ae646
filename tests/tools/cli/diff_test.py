import shutil

import numpy as np
import pytest

PADDED = """
g (float[N, 1, T] x) => (float[?, ?, ?] y) <int64[6] pads = {0, 0, 1, 0, 0, 1}> {
  low = Neg (x)  framed = Pad (low, pads)  peaks = MaxPool <kernel_shape = [2]> (framed)
  y = Abs (peaks)
}"""
# Padding with zeros is not the same as MaxPool's own padding.
FUSED = """
g (float[N, 1, T] x) => (float[?, ?, ?] y) {
  low = Neg (x)  peaks = MaxPool <kernel_shape = [2], pads = [1, 1]> (low)  y = Abs (peaks)
}"""


def two_models(tenon, first, second):
    shutil.copy(tenon.folder / tenon.model(first), tenon.folder / "first.onnx")
    return "first.onnx", tenon.model(second)


def test_names_the_first_tensor_that_diverges(tenon):
    result = tenon("diff", *two_models(tenon, PADDED, FUSED), status=1)
    assert "Pad" in result.stdout
    assert "the first tensor that diverges is 'peaks', from main/MaxPool 'peaks'" in result.stderr


def test_accepts_an_optimized_model_on_the_inputs_that_it_assumes(tenon):
    model = tenon.model("""g (float[N] x) => (float[?] y) <int64[1] a = {0}, int64[1] b = {2}> {
        t = Slice (x, a, b)  y = Neg (t) }""")
    tenon("optimize", model, "out.onnx", "--assume", "N <= 2")
    report = tenon.json("diff", model, "out.onnx")
    assert (report["ops_before"], report["ops_after"]) == ({"Neg": 1, "Slice": 1}, {"Neg": 1})
    assert report["changes"][0] == {
        "what": "output 'y'",
        "before": "float[min(N, 2)]",
        "after": "float[N]",
    }
    assert len(report["agreed_on"]) > 16


def test_a_lost_output_is_a_mismatch(tenon):
    models = two_models(
        tenon,
        "g (float x) => (float y) { y = Neg (x) }",
        "g (float x) => (float z) { z = Neg (x) }",
    )
    assert (
        "the second model fails: there is no output 'y'" in tenon("diff", *models, status=1).stderr
    )


def test_finds_sizes_that_only_the_data_ties_together(tenon):
    model = tenon.model("""g (float[T] table, float[P] past, float[S] new) => (float y) {
        p = Size (past)  s = Size (new)  i = Add (p, s)  r = Range (p, i, s)  j = Add (r, s)
        picked = Gather (table, j)  y = ReduceSum <keepdims = 0> (picked) }""")
    assert len(tenon.json("diff", model, model)["agreed_on"]) > 16


# A model, and an edit that only some data shows.
EDITS = {
    "beside a mask": (
        "g (float[N, 4] x) => (float[N, 4] y) <float[4] m = {0, -1e9, -1e9, -1e9}> {"
        " a = Abs (x)  y = Add (a, m) }",
        ("Abs", "Neg"),
    ),
    "where negative data gives NaN": (
        "g (float[64] x) => (float y) { r = Sqrt (x)  y = ReduceSum <keepdims = 0> (r) }",
        ("ReduceSum", "ReduceMax"),
    ),
    "in the last row of a table": (
        "g (int32[N] i) => (float[N] y) <float[6] t = {1, 2, 3, 4, 5, 6}> {"
        " k = Cast <to = 7> (i)  y = Gather (t, k) }",
        ("5, 6", "5, 7"),
    ),
    "in a threshold on pixels": (
        "g (uint8[N] x) => (bool[N] y) <uint8 t = {200}> { y = Less (x, t) }",
        ("200", "201"),
    ),
    "past a long bound": (
        "g (float[N] x) => (float[?] y) <int64[1] s = {0}, int64[1] e = {5000}> {"
        " y = Slice (x, s, e) }",
        ("5000", "9000"),
    ),
    "at one sample rate": (
        "g (float[N] x, int64 rate) => (float[N] y) <int64 k = {22050}> { c = Equal (rate, k)"
        " y = If (c) <then_branch = t () => (float[N] a) { a = Sin (x) },"
        " else_branch = e () => (float[N] b) { b = Cos (x) }> }",
        ("Sin", "Tan"),
    ),
    "after random draws": (
        "g (float[N] x) => (float[N] y) { r = RandomNormalLike (x)  y = Add (x, r) }",
        ("Add", "Sub"),
    ),
}


@pytest.mark.parametrize("name", EDITS)
def test_sees_an_edit(tenon, name):
    graph, edit = EDITS[name]
    tenon("diff", *two_models(tenon, graph, graph))
    tenon("diff", *two_models(tenon, graph, graph.replace(*edit)), status=1)


def test_two_random_nodes_are_not_one(tenon):
    graph = """g (float[N] x) => (float[N] y) {
        a = RandomUniformLike (x)  b = RandomUniformLike (x)  y = Sub (a, b) }"""
    tenon("diff", *two_models(tenon, graph, graph.replace("(a, b)", "(a, a)")), status=1)


def test_a_near_tie_broken_the_other_way_is_no_difference(tenon):
    # The two columns are equal but for rounding, which each model does in its own way.
    graph = """g (float[N, 1] x) => (int64[N, 1] y) <int64[1] k = {1}, float c = {49}> {
        d = Div (x, c)  a = Mul (d, c)  both = Concat <axis = 1> (a, x)  v, y = TopK (both, k) }"""
    other = graph.replace("Div (x, c)  a = Mul", "Mul (x, c)  a = Div")
    models = two_models(tenon, graph, other)
    tenon("diff", *models)
    tenon("diff", *models, "--tolerance", 0, status=1)


ENDLESS = """g (float x) => (float y) <bool yes = {1}> {
    y = Loop ("", yes, x) <body = b (int64 i, bool go, float v) => (bool on, float next) {
      on = Identity (go)  next = Neg (v) }> }"""


@pytest.mark.parametrize(
    ("graph", "reason"),
    [
        ("g (float[N] x) => (y) { a = Exp (x)  n = Neg (a)  s = Log (n)  y = Sub (s, s) }", "NaN"),
        ("g (float[N] x) => (float[N] y) { y = acme.Mystery (x) }", "no kernel"),
    ],
)
def test_testing_nothing_is_not_agreement(tenon, graph, reason):
    assert reason in tenon("diff", *two_models(tenon, graph, graph), status=3).stderr


def test_finds_inputs_on_which_a_detector_fires(tenon):
    """It needs exactly 34 bright pixels."""
    graph = """g (float[H] x) => (int64[1, ?] y) <float half = {0.5}, float square = {1156}> {
      bright = Greater (x, half)  ones = Cast <to = 1> (bright)  count = ReduceSum (ones)
      squared = Mul (count, count)  found = Equal (squared, square)  y = NonZero (found)
    }"""
    assert "agree" in tenon("diff", *two_models(tenon, graph, graph)).stdout


def test_random_runs_find_inputs_that_fit(tenon):
    model = tenon.model("""g (float[past] cache, float[seq] new, float["past + seq"] mask)
        => (float[?] y) { all = Concat <axis = 0> (cache, new)
                          y = Concat <axis = 0> (all, mask) }""")
    assert tenon.json("run", model, "--random")["outputs"] == {"y": "float[4]"}


def test_stops_an_endless_loop(tenon):
    result = tenon("diff", *two_models(tenon, ENDLESS, ENDLESS), status=3)
    assert "it was stopped after" in result.stderr
    assert "stopped after" in tenon("run", tenon.model(ENDLESS), "--random", status=1).stderr


def test_compares_on_real_inputs_too(tenon):
    graph = """g (int64[3] x) => (bool y) <int64[3] key = {314, 159, 265}> {
        d = Sub (x, key)  s = ReduceL1 <keepdims = 0> (d)  c = Cast <to = 9> (s)  y = Not (c) }"""
    models = two_models(tenon, graph.replace("Sub", "Add"), graph.replace("159", "15900"))
    (tenon.folder / "real").mkdir()
    np.save(tenon.folder / "real/x.npy", np.array([314, 15900, 265]))
    assert "on given values" in tenon("diff", *models, "--inputs", "real", status=1).stderr
    np.save(tenon.folder / "real/x.npy", np.zeros(3, np.float32))
    assert "must be int64[3]" in tenon("diff", *models, "--inputs", "real", status=1).stderr
