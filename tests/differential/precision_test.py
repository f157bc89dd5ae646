"""Conversion to float16 and back, judged by a runtime that rounds after every node."""

from collections import Counter

import numpy as np
import onnx
import oracle
import pytest
from onnx.reference import ReferenceEvaluator
from small_models import draw, parse, shapes_of

import tenon

HALF, FLOAT = onnx.TensorProto.FLOAT16, onnx.TensorProto.FLOAT
DENSE = (
    "g (float[2, 16] x) => (float[2, 16] y) { a = MatMul (x, w)  b = Relu (a)  y = MatMul (b, w) }"
)


def graphs(graph):
    yield graph
    for node in graph.node:
        for attribute in node.attribute:
            if attribute.HasField("g"):
                yield from graphs(attribute.g)


def count_ops(model):
    return Counter(node.op_type for graph in graphs(model.graph) for node in graph.node)


def to_half(model, feeds=None, tolerance=1e-2, **options):
    """Gives the converted model, and the operators of the nodes that were kept."""
    result = tenon.optimize(model, precision="fp16", level="disabled", **options)
    half = result.to_proto()
    onnx.checker.check_model(half, full_check=True)
    for before, after in zip(model.graph.output, half.graph.output, strict=True):
        assert before.type.tensor_type.elem_type == after.type.tensor_type.elem_type
    feeds = feeds or draw(shapes_of(model), 0)
    expected = oracle.reference_session(model).run(None, feeds)
    for runner in (ReferenceEvaluator(half), oracle.reference_session(half)):
        oracle.assert_same(runner.run(None, feeds), expected, tolerance, "y")
    assert result.report.precision_error <= 1e-2
    return half, [kept.path.split("/")[-1].split()[0] for kept in result.report.kept_in_float]


def test_weights_and_arithmetic_are_converted_between_two_casts():
    half, kept = to_half(parse(DENSE, w=(16, 16)))
    assert [node.op_type for node in half.graph.node] == [
        "Cast",
        "MatMul",
        "Relu",
        "MatMul",
        "Cast",
    ]
    assert [(w.name, w.data_type) for w in half.graph.initializer] == [("w", HALF)]
    assert kept == []


def test_and_back():
    half, _ = to_half(parse(DENSE, w=(16, 16)))
    back = tenon.optimize(half, precision="fp32").to_proto()
    assert [node.op_type for node in back.graph.node] == ["MatMul", "Relu", "MatMul"]
    assert [w.data_type for w in back.graph.initializer] == [FLOAT]


def test_a_float16_interface_stays_around_float_arithmetic():
    model = oracle.parse("g (float16[2] x) => (float16[2] y) { a = Exp (x)  y = Sqrt (a) }")
    wide = tenon.optimize(model, precision="fp32")
    assert [node.op_type for node in wide.to_proto().graph.node] == ["Cast", "Exp", "Sqrt", "Cast"]
    assert (wide.inputs[0].type, wide.outputs[0].type) == ("tensor(float16)",) * 2


def test_nodes_that_overflow_stay_float():
    graph = """g (float[2, 16] x) => (float[2, 16] y) <float k = {60000}> {
      a = MatMul (x, w)  big = Mul (a, k)  b = Div (big, k)  y = MatMul (b, w) }"""
    half, kept = to_half(parse(graph, w=(16, 16)))
    assert kept == ["Mul", "Div"]
    assert count_ops(half)["Cast"] == 4


def test_a_float16_model_that_overflows_is_mended():
    graph = """g (float[4] x) => (float[4] y) <float k = {1000}> {
      big = Mul (x, k)  h = Cast <to = 10> (big)  square = Mul (h, h)  root = Sqrt (square)
      y = Cast <to = 1> (root) }"""
    assert to_half(parse(graph))[1] == ["Mul", "Sqrt"]


def test_real_inputs_show_what_random_ones_do_not():
    graph = "g (float[4] x) => (float[4] y) { big = Exp (x)  y = Log (big) }"
    assert to_half(parse(graph))[1] == []
    feeds = {"x": np.float32([1, 5, 12, 15])}
    assert to_half(parse(graph), feeds, inputs=feeds)[1] == ["Exp", "Log"]


def test_a_sum_of_squares_stays_float_whatever_the_calibration_saw():
    graph = """g (float[2, 16] x) => (float[2, 16] y)
      <float two = {2}, float eps = {1e-5}, int64[1] last = {-1}> {
      a = MatMul (x, w)  s = Pow (a, two)  m = ReduceMean (s, last)  e = Add (m, eps)
      r = Sqrt (e)  n = Div (a, r)  y = MatMul (n, w) }"""
    feeds = {"x": 300 * draw({"x": (2, 16)}, 0)["x"]}
    assert to_half(parse(graph, w=(16, 16)), feeds)[1] == [
        "Pow",
        "ReduceMean",
        "Add",
        "Sqrt",
        "Div",
    ]


def test_a_huge_mask_stays_float_up_to_its_softmax():
    graph = """g (float[2, 16] x, bool[2, 16] hidden) => (float[2, 16] y)
      <float lowest = {-3.4e38}, float zero = {0}> {
      a = Tanh (x)  mask = Where (hidden, lowest, zero)  b = Add (a, mask)
      p = Softmax (b)  y = MatMul (p, w) }"""
    feeds = draw({"x": (2, 16)}, 0) | {"hidden": np.arange(32).reshape(2, 16) > 10}
    assert to_half(parse(graph, w=(16, 16)), feeds)[1] == ["Where", "Add", "Softmax"]


def test_positions_stay_float_up_to_their_sine():
    graph = """g (float[2] x, int64[2] at) => (float[2] y) <float[2] speed = {1, 0.1}> {
      p = Cast <to = 1> (at)  angle = Mul (p, speed)  s = Sin (angle)  y = Mul (x, s) }"""
    feeds = {"x": np.float32([1, 1]), "at": np.int64([4099, 70001])}
    assert to_half(parse(graph), feeds)[1] == ["Cast", "Mul", "Sin"]


def test_a_positions_bucket_is_found_in_float():
    graph = """g (int64[N] at) => (int64[N] y) <float k = {7.213475}> {
      p = Cast <to = 1> (at)  l = Log (p)  scaled = Mul (l, k)  y = Cast <to = 7> (scaled) }"""
    assert "Mul" in to_half(parse(graph), {"at": np.arange(1, 600)})[1]


def test_an_operator_of_onnxruntimes_that_takes_no_halves_stays_float():
    graph = """g (uint8[4] x) => (uint8[4] y) <float s = {0.1}, uint8 z = {0}> {
      y = com.microsoft.QLinearAdd (x, s, z, x, s, z, s, z) }"""
    half = tenon.optimize(parse(graph), precision="fp16").to_proto()
    assert HALF not in [w.data_type for w in half.graph.initializer]


def test_a_tiny_epsilon_is_not_lost():
    graph = """g (float[4] x) => (float[4] y) <float eps = {1e-12}> {
      a = Relu (x)  b = Add (a, eps)  c = Log (b)  y = Neg (c) }"""
    assert to_half(parse(graph))[1] == ["Add", "Log"]


def test_a_cancellation_is_found_by_running():
    graph = """g (float[2, 16] x) => (float[2, 16] y) <float k = {1000}> {
      a = Tanh (x)  shifted = Add (a, k)  b = Sub (shifted, k)  y = MatMul (b, w) }"""
    assert to_half(parse(graph, w=(16, 16)))[1] == ["Add", "Sub"]


def test_a_near_tie_keeps_nothing_in_float():
    graph = """g (float[64, 16] x) => (float[64, 16] y) {
      a = MatMul (x, w)  s = Sigmoid (a)  best = ArgMax <axis = 1, keepdims = 0> (s)
      y = Gather (w, best) }"""
    result = tenon.optimize(parse(graph, w=(16, 16)), precision="fp16")
    assert result.report.kept_in_float == []


def test_nodes_that_only_move_floats_get_no_casts():
    graph = "g (float[2, 3] x) => (float[3, 2] y) { y = Transpose (x) }"
    assert count_ops(to_half(parse(graph), tolerance=0)[0]) == {"Transpose": 1}


def test_an_operand_that_must_be_float_stays_so():
    graph = """g (float[1, 1, 2, 2] x) => (float[1, 1, 4, 4] y) <float[4] s = {1, 1, 2, 2}> {
      a = Exp (x)  y = Resize (a, , s) }"""
    half, _ = to_half(parse(graph))
    assert count_ops(half)["Cast"] == 2


def test_a_cast_of_the_models_own_is_reused():
    graph = (
        """g (uint8[2, 16] x) => (float[2, 16] y) { a = Cast <to = 1> (x)  y = MatMul (a, w) }"""
    )
    half, _ = to_half(parse(graph, w=(16, 16)), {"x": np.arange(32, dtype=np.uint8).reshape(2, 16)})
    assert [node.op_type for node in half.graph.node] == ["Cast", "MatMul", "Cast"]


@pytest.mark.parametrize(
    "middle",
    [
        """If (c) <then_branch = t () => (float[2, 16] p) { p = MatMul (a, w) },
                   else_branch = e () => (float[2, 16] q) { q = Neg (a) }>""",
        """Loop (n, c, a) <body =
           b (int64 i, bool go, float[2, 16] s) => (bool go2, float[2, 16] q) {
             go2 = Identity (go)  p = Mul (s, a)  q = Sin (p) }>""",
    ],
)
def test_values_pass_through_subgraphs_as_halves(middle):
    graph = f"""g (float[2, 16] x) => (float[2, 16] y) <int64 n = {{3}}, bool c = {{1}}> {{
      a = Tanh (x)  m = {middle}  y = MatMul (m, w) }}"""
    half, _ = to_half(parse(graph, w=(16, 16)))
    assert count_ops(half)["Cast"] == 2
    assert (
        count_ops(tenon.optimize(half, precision="fp32", level="disabled").to_proto())["Cast"] == 0
    )


def test_a_model_that_cannot_be_run_is_converted_with_a_warning(caplog):
    model = parse(DENSE.replace("Relu", "Unheard"), w=(16, 16))
    result = tenon.optimize(model, precision="fp16", signatures="Unheard(T[a, b]) -> T[a, b]")
    assert result.report.precision_error is None
    assert "could not be run" in caplog.text


def test_a_model_from_before_opset_7_gets_that_one():
    model = parse("g (float[2, 16] x) => (float[2, 16] y) { y = MatMul (x, w) }", 1, w=(16, 16))
    half = tenon.optimize(model, precision="fp16").to_proto()
    assert (half.opset_import[0].version, count_ops(half)["Cast"]) == (7, 2)


def test_another_precision_is_refused():
    with pytest.raises(tenon.InvalidArgument, match="one of fp16, fp32"):
        tenon.optimize(parse(DENSE, w=(16, 16)), precision="int8")
