"""Models that were exported at fixed sizes, and are given others."""

import numpy as np
import oracle
import pytest
from small_models import draw, parse, shapes_of

import tenon


def resized(model, shapes, **options):
    return tenon.optimize(model, input_shapes=shapes, fail_on_violation=True, **options).to_proto()


def assert_stacks(model, size="N", rows=(1, 4), axis=0, **options):
    shapes = shapes_of(model)
    dynamic = resized(model, {name: [size, *s[1:]] for name, s in shapes.items()}, **options)
    for count in rows:
        feeds = [draw(shapes, seed) for seed in range(count)]
        results = [oracle.reference_session(model).run(None, row) for row in feeds]
        batch = {name: np.concatenate([row[name] for row in feeds]) for name in shapes}
        expected = [np.concatenate(parts, axis) for parts in zip(*results, strict=True)]
        actual = oracle.reference_session(dynamic).run(None, batch)
        oracle.assert_same(actual, expected, 1e-5, f"{count} rows")
    return dynamic


CLASSIFIER = """g (float[1, 2, 3] x) => (float[1, 4] y) <int64[2] flat = {1, -1}> {
  rows = Reshape (x, flat)  y = MatMul (rows, w) }"""

# As torch.nn.MultiheadAttention has it: the batch is merged with heads, and then with tokens.
SEQUENCE_FIRST = """g (float[1, 5, 8] x) => (float[1, 5, 8] y)
  <int64[3] heads = {5, 2, 4}, int64[2] flat = {5, 8}, int64[3] tokens = {5, 1, 8}> {
  first = Transpose <perm = [1, 0, 2]> (x)
  split = Reshape (first, heads)
  q = Transpose <perm = [1, 0, 2]> (split)
  k = Transpose <perm = [1, 2, 0]> (split)
  scores = MatMul (q, k)
  masked = Add (scores, bias)
  weights = Softmax (masked)
  mixed = MatMul (weights, q)
  back = Transpose <perm = [1, 0, 2]> (mixed)
  merged = Reshape (back, flat)
  projected = Gemm (merged, w)
  unflat = Reshape (projected, tokens)
  update = Transpose <perm = [1, 0, 2]> (unflat)
  y = Add (x, update) }"""

WINDOWS = """g (float[1, 4, 4, 3] x) => (float[1, 16, 3] y)
  <int64[6] tiles = {1, 2, 2, 2, 2, 3}, int64[3] windows = {4, 4, 3}, int64[3] all = {1, 16, 3}> {
  tiled = Reshape (x, tiles)
  ordered = Transpose <perm = [0, 1, 3, 2, 4, 5]> (tiled)
  each = Reshape (ordered, windows)
  masked = Add (each, mask)
  weights = Softmax <axis = 1> (masked)
  y = Reshape (weights, all) }"""


def test_a_minus_one_does_not_swallow_the_batch():
    dynamic = assert_stacks(parse(CLASSIFIER, w=(6, 4)))
    assert [node.op_type for node in dynamic.graph.node] in (
        ["Reshape", "MatMul"],
        ["Flatten", "MatMul"],
    )
    assert dynamic.graph.output[0].type.tensor_type.shape.dim[0].dim_param == "N"


@pytest.mark.parametrize("level", ["disabled", "extended"])
def test_the_batch_is_merged_with_heads_and_with_tokens(level):
    assert_stacks(parse(SEQUENCE_FIRST, bias=(2, 5, 5), w=(8, 8)), level=level)


def test_a_model_that_tenon_has_optimized_at_a_batch_of_one():
    assert_stacks(tenon.optimize(parse(SEQUENCE_FIRST, bias=(2, 5, 5), w=(8, 8))).to_proto())


def test_the_batch_is_merged_with_windows():
    assert_stacks(parse(WINDOWS, mask=(4, 4, 3)))


@pytest.mark.parametrize("opset", [7, 9, 13, 21])
def test_a_folded_token_is_repeated(opset):
    graph = "g (float[1, 3, 2] x) => (float[1, 4, 2] y) { y = Concat <axis = 1> (token, x) }"
    assert_stacks(parse(graph, opset, token=(1, 1, 2)))


@pytest.mark.parametrize(
    ("constants", "nodes", "opset"),
    [
        ("int64[4] s = {1, 2, 6, 6}", "y = Resize (x, , , s)", 18),
        ("int64[2] s = {1, 6}", "y = Resize <axes = [0, 3]> (x, , , s)", 18),
        ("int64[2] a = {0, 1}, int64[2] b = {1, 2}", "y = Slice (x, a, b)", 18),
        ("int32[2] a = {0, 1}, int32[2] b = {1, 2}", "y = Slice (x, a, b)", 18),
        ("", "y = Slice <starts = [1, 0], ends = [2, 1], axes = [1, 0]> (x)", 9),
        ("int64[1] a = {0}", "s = Squeeze (x)  r = Relu (s)  y = Unsqueeze (r, a)", 18),
        ("int64 i = {0}, int64[1] a = {0}", "s = Gather (x, i)  y = Unsqueeze (s, a)", 18),
        (
            "int64[3] a = {2, 1, 9}, int64[3] b = {2, 4, 9}, int64[2] c = {1, 72}",
            "r = Reshape (x, a)  e = Expand (r, b)  y = Reshape (e, c)",
            18,
        ),
        (
            "int64[1, 1, 2] at = {0, 1}, int64[1] a = {1}",
            "m = ReduceMax (x, a)  y = ScatterND (x, at, m)",
            18,
        ),
        ("int64[1, 2, 2] at = {0, 1, 0, 0}", "y = GatherND (x, at)", 18),
        ("int64[1, 1, 3, 3] at = {0,1,0,1,0,1,1,1,0}", "y = GatherElements <axis = 1> (x, at)", 18),
    ],
)
def test_sizes_and_indices_that_name_the_only_row(constants, nodes, opset):
    graph = f"g (float[1, 2, 3, 3] x) => (y) <{constants}> {{ {nodes} }}".replace("<>", "")
    assert_stacks(parse(graph, opset))


def test_the_initial_state_of_an_lstm_is_repeated():
    graph = """g (float[1, 4, 3] x) => (float[1, 2] y) <int64[2] row = {1, 2}> {
      t = Transpose <perm = [1, 0, 2]> (x)
      all, last = LSTM <hidden_size = 2> (t, w, r, , , h, c)
      y = Reshape (last, row) }"""
    assert_stacks(parse(graph, w=(1, 8, 3), r=(1, 8, 2), h=(1, 1, 2), c=(1, 1, 2)))


def test_folded_angles_are_repeated():
    graph = "g (float[1, 2, 3, 4] x) => (y) { y = RotaryEmbedding (x, cos, sin) }"
    assert_stacks(parse(graph, 23, cos=(1, 3, 2), sin=(1, 3, 2)))


def test_a_cast_like_takes_only_a_type_from_the_batch():
    graph = """g (float[1, 3] x) => (y) <int64 k = {3}> { c = CastLike (k, x)  y = Mul (x, c) }"""
    assert_stacks(parse(graph))


def test_a_reshape_in_a_branch_is_repaired():
    graph = """g (float[1, 2, 3] x) => (float[1, 6] y) <int64[2] flat = {1, 6}, bool c = {1}> {
      y = If (c) <then_branch = a () => (p) { p = Reshape (x, flat) },
                  else_branch = b () => (q) { n = Neg (x)  q = Reshape (n, flat) }> }"""
    assert_stacks(parse(graph), level="disabled")


def test_a_batch_of_two_becomes_any():
    graph = """g (float[2, 3, 2] x) => (float[2, 8] y)
      <float[2, 1, 2] token = {1, 2, 1, 2}, int64[2] flat = {2, 8}> {
      all = Concat <axis = 1> (token, x)  y = Reshape (all, flat) }"""
    dynamic = assert_stacks(parse(graph))
    (y,) = oracle.reference_session(dynamic).run(None, {"x": np.zeros((1, 3, 2), np.float32)})
    assert y.tolist() == [[1, 2, 0, 0, 0, 0, 0, 0]]


@pytest.mark.parametrize(("size", "rows"), [(4, [4]), (None, [1, 3])])
def test_another_number_or_no_name(size, rows):
    assert_stacks(parse(CLASSIFIER, w=(6, 4)), size, rows)


def test_a_session_is_repaired_too():
    model = parse(CLASSIFIER, w=(6, 4))
    session = tenon.InferenceSession(model, tenon.SessionOptions(input_shapes={"x": ["N", 2, 3]}))
    (y,) = session.run(None, draw({"x": (3, 2, 3)}, 0))
    assert y.shape == (3, 4)


@pytest.mark.parametrize(
    ("node", "why"),
    [
        ("ReduceSum <keepdims = 1> (a)", "combines the rows"),
        ("Softmax <axis = 0> (a)", "runs along the batch"),
        ("CumSum (a, zero)", "stacked results"),
        ("LpNormalization <axis = 0> (a)", "stacked results"),
        ("Gemm <transA = 1> (a, a)", "combines the rows"),
    ],
)
def test_a_node_that_mixes_the_rows_is_named(node, why):
    graph = f"""g (float[1, 3] x) => (y) <int64 zero = {{0}}> {{
      a = Exp (x)  mixed = {node}  y = Neg (mixed) }}"""
    with pytest.raises(tenon.InvalidArgument, match=f"'mixed'.*{why}"):
        resized(parse(graph), {"x": ["N", 3]})


def test_empty_results_prove_nothing():
    graph = """g (float[1, 1] x) => (y) <float k = {1}, int64[1] a = {0}, int64[1] b = {-1}> {
      large = Greater (x, k)  flags = Reshape (large, b)  picked = Compress <axis = 0> (x, flags)
      y = Slice (picked, a, b) }"""
    with pytest.raises(tenon.InvalidArgument, match="stacked results"):
        resized(parse(graph), {"x": ["N", 1]})


def test_what_is_cut_off_need_not_take_a_batch():
    graph = """g (float[1, 2, 3] x) => (y) <int64[2] flat = {1, 6}> {
      rows = Reshape (x, flat)  y = ReduceSum (rows) }"""
    part = tenon.optimize(parse(graph), input_shapes={"x": ["N", 2, 3]}, outputs_only="rows")
    assert part.outputs[0].shape == ["N", 6]


def test_an_unknown_operator_is_not_said_to_keep_the_old_size(caplog):
    model = parse("g (float[1, 3] x) => (float[1, 3] y) { y = Unheard (x) }")
    (y,) = resized(model, {"x": ["N", 3]}).graph.output
    assert not y.type.tensor_type.shape.dim[0].HasField("dim_value")
    assert "could not be checked" in caplog.text


def test_the_time_of_an_lstm_is_no_batch():
    graph = "g (float[1, 1, 3] x) => (y) { y = LSTM <hidden_size = 2> (x, w, r) }"
    model = parse(graph, w=(1, 8, 3), r=(1, 8, 2))
    assert tenon.optimize(model, input_shapes={"x": ["T", 1, 3]}).outputs[0].shape == ["T", 1, 1, 2]


def test_a_length_is_repaired_beside_the_batch():
    graph = """g (float[1, {0}, 6] x) => (y) <int64[4] heads = {{1, {0}, 2, 3}},
                                              int64[3] merged = {{2, {0}, 3}}> {{
      split = Reshape (x, heads)
      first = Transpose <perm = [0, 2, 1, 3]> (split)
      each = Reshape (first, merged)
      y = Softmax <axis = 1> (each) }}"""
    dynamic = resized(parse(graph.format(5)), {"x": ["N", "S", 6]})
    x = draw({"x": (2, 7, 6)}, 0)["x"]
    exported = oracle.reference_session(parse(graph.format(7)))
    expected = np.concatenate([exported.run(None, {"x": row[None]})[0] for row in x])
    actual = oracle.reference_session(dynamic).run(None, {"x": x})
    oracle.assert_same(actual, [expected], 1e-5, "y")


@pytest.mark.parametrize(
    ("nodes", "culprit"),
    [
        ("placed = Add (x, table)  y = Neg (placed)", "placed"),
        ("flat = Reshape (x, line)  square = Reshape (flat, image)  y = Neg (square)", "square"),
    ],
)
def test_a_size_that_cannot_be_repaired_is_named(nodes, culprit):
    graph = f"""g (float[1, 4, 4] x) => (y) <int64[2] line = {{1, 16}},
                                             int64[3] image = {{1, 4, 4}}> {{ {nodes} }}"""
    with pytest.raises(tenon.InvalidArgument, match=f"cannot be repaired.*'{culprit}'"):
        resized(parse(graph, table=(1, 4, 4)), {"x": [1, "H", "W"]})
