"""600 squared overflows float16, so each of these shows where a value is rounded."""

import numpy as np
import onnx.parser
import pytest
from oracle import assert_agrees, parse

HALVES = {"h": np.array([600, 3.003], np.float16)}


@pytest.mark.parametrize(
    ("dtype", "nodes"),
    [
        ("float16", "y = Sqrt (square)"),
        ("float16", "y = Identity (square)"),
        ("float16", "s = Shape (square) t = Reshape (square, s) y = Sqrt (t)"),
        ("float16", "t = Concat <axis = 0> (h, square) y = Sqrt (t)"),
        ("float16", "t = Cast <to = 10> (square) y = Sqrt (t)"),
        ("float16", "t = CastLike (square, h) y = Sqrt (t)"),
        ("float16", "f = Cast <to = 1> (square) t = Cast <to = 10> (f) y = Sqrt (t)"),
        ("float16", "f = Cast <to = 1> (square) n = Abs (f) t = Cast <to = 10> (n) y = Sqrt (t)"),
        ("float16", "f = Cast <to = 1> (h) n = Mul (f, f) t = CastLike (n, square) y = Sqrt (t)"),
        ("float16", "c = Constant <value = float16 {24752}> () t = Mul (c, c) y = Div (square, t)"),
        ("float", "y = Cast <to = 1> (square)"),
        ("int64", "y = Cast <to = 7> (square)"),
        ("bool", "y = IsInf (square)"),
    ],
)
def test_keeps_floats_between_nodes(dtype, nodes):
    graph = f"g (float16[N] h) => ({dtype}[?] y) {{ square = Mul (h, h) {nodes} }}"
    assert_agrees(parse(graph, 20), HALVES, tolerance=1e-3)


def test_an_output_is_rounded_and_its_readers_are_not():
    graph = """g (float16[N] h) => (float16[N] square, float16[N] y) {
        square = Mul (h, h) y = Sqrt (square)
    }"""
    assert_agrees(parse(graph), HALVES, tolerance=1e-3)


@pytest.mark.parametrize(
    "nodes",
    [
        "y = Cast <to = 1> (h)",
        "n = Neg (h) y = Cast <to = 1> (n)",
        "t = Concat <axis = 0> (h, h) n = Neg (t) y = Cast <to = 1> (n)",
        "f = Cast <to = 1> (h) n = Neg (h) g = Cast <to = 1> (n) y = Concat <axis = 0> (f, g)",
        "c = Constant <value_float = 1e-12> () e = Cast <to = 10> (c) "
        "n = Mul (h, e) y = Cast <to = 1> (n)",
    ],
)
def test_a_cast_from_float_rounds_unless_only_arithmetic_reads_it(nodes):
    graph = f"g (float[N] x) => (float[?] y) {{ h = Cast <to = 10> (x) {nodes} }}"
    assert_agrees(parse(graph), {"x": np.array([1e5, 1.0001], np.float32)}, tolerance=0)


@pytest.mark.parametrize("between", ["Cast <to = 10>", "Identity", "Transpose"])
def test_a_position_is_rounded_just_where_onnxruntime_rounds_it(between):
    graph = f"""g (int64[N] position) => (float[N] y) {{
        h = Cast <to = 10> (position) t = {between} (h) s = Sin (t) y = Cast <to = 1> (s)
    }}"""
    assert_agrees(parse(graph), {"position": np.array([3001, 7])}, tolerance=1e-3)


def test_keeps_floats_inside_a_loop():
    graph = """g (float16[N] h, int64 n) => (float16[N] y) {
        y = Loop (n, "", h) <body = b (int64 i, bool go, float16[N] v) => (bool on, float16[N] w) {
            on = Identity (go) square = Mul (v, h) w = Sqrt (square)
        }>
    }"""
    assert_agrees(parse(graph), HALVES | {"n": np.array(2)}, tolerance=1e-3)


def test_keeps_floats_across_the_models_own_functions():
    model = onnx.parser.parse_model("""
        <ir_version: 10, opset_import: ["" : 18, "local" : 1]>
        g (float16[N] h) => (float16[N] y) { square = local.Square (h) y = local.Root (square) }
        <domain: "local", opset_import: ["" : 18]> Square (x) => (y) { y = Mul (x, x) }
        <domain: "local", opset_import: ["" : 18]> Root (x) => (y) { y = Sqrt (x) }
    """)
    assert_agrees(model, HALVES, tolerance=1e-3)
