"""Models that are given another opset. `oracle.compare` tries that on a share of all others too."""

import onnx
import oracle
import pytest
from small_models import draw, parse

import tenon

SIZES = {"N": 2, "S": 5, "H": 2, "W": 7}


def feeds_for(model):
    shapes = {
        x.name: [dim.dim_value or SIZES[dim.dim_param] for dim in x.type.tensor_type.shape.dim]
        for x in model.graph.input
    }
    return draw(shapes, 0)


def converted(model, opset):
    result = tenon.optimize(model, opset=opset, level="disabled").to_proto()
    onnx.checker.check_model(result, full_check=True)
    assert [(entry.domain, entry.version) for entry in result.opset_import] == [("", opset)]
    feeds = feeds_for(model)
    actual, expected = (oracle.reference_session(m).run(None, feeds) for m in (result, model))
    oracle.assert_same(actual, expected, 1e-5, "y")
    return result


def model_of(inputs, constants, nodes, opset, **weights):
    graph = f"g ({inputs}) => (y) <{constants}> {{ {nodes} }}".replace("<>", "")
    return parse(graph, opset, **weights)


ROWS = "float[N, S, 8] x"
IMAGE = "float[N, 4, H, W] x"
HEADS = "float[N, 4, S, 8] x, float[N, 2, S, 8] k"
WEIGHTS = {"g": (8,), "c": (4,), "table": (2, 5, 4)}


@pytest.mark.parametrize("target", [11, 13, 18])
@pytest.mark.parametrize(
    ("inputs", "constants", "nodes", "opset"),
    [
        (ROWS, "", "y = LayerNormalization (x, g, g)", 23),
        (ROWS, "", "y = RMSNormalization (x, g)", 23),
        (ROWS, "", "y = Gelu (x)", 20),
        (ROWS, "", 'y = Gelu <approximate = "tanh"> (x)', 20),
        (ROWS, "", "h = HardSwish (x)  y = Mish (h)", 22),
        (ROWS, "", "y = Trilu <upper = 0> (x)", 21),
        (ROWS, "", "y = Shape <start = 1> (x)", 21),
        (ROWS, "", "y = Softmax <axis = 1> (x)", 21),
        (ROWS, "", "a, b, y = Split <axis = 1, num_outputs = 3> (x)", 21),
        (ROWS, "int64[1] a = {-1}", "m = ReduceMean (x, a)  y = Squeeze (m, a)", 21),
        (ROWS, "int64[2] p = {1, 2}, int64[1] a = {1}", "y = Pad (x, p, , a)", 21),
        (ROWS, "", "s = Shape (x)  y = Reshape <allowzero = 1> (x, s)", 21),
        (ROWS, "double k = {2}", "f = CastLike (k, x)  y = Mul (x, f)", 21),
        (IMAGE, "", "y = GroupNormalization <num_groups = 2> (x, c, c)", 21),
        (IMAGE, "float[2] s = {2, 3}", "y = Resize <axes = [2, 3]> (x, , s)", 21),
        (HEADS, "", "y = Attention <is_causal = 1> (x, k, k)", 23),
        (HEADS + ", float[S, S] mask", "", "y = Attention (x, k, k, mask)", 24),
        ("float[2, 4, 5, 8] x", "", "y = RotaryEmbedding (x, table, table)", 23),
    ],
)
def test_what_an_older_opset_lacks_is_spelled_out(inputs, constants, nodes, opset, target):
    converted(model_of(inputs, constants, nodes, opset, **WEIGHTS), target)


@pytest.mark.parametrize(
    ("inputs", "nodes", "opset"),
    [
        (ROWS, "y = Softmax (x)", 11),
        (ROWS, "y = Slice <starts = [1], ends = [3], axes = [2]> (x)", 9),
        (ROWS, "y = Clip <min = -0.5> (x)", 9),
        (ROWS, "y = Pad <pads = [0, 1, 0, 0, 2, 0], value = 3.0> (x)", 9),
        (ROWS, "y, i = TopK <k = 2> (x)", 9),
        (ROWS, "u = Unsqueeze <axes = [0]> (x)  y = ReduceMax <axes = [1]> (u)", 11),
        (ROWS, "a, y = Split <axis = 2> (x)", 11),
        (IMAGE, "y = Upsample <scales = [1.0, 1.0, 2.0, 1.5]> (x)", 7),
        (IMAGE, "y = ImageScaler <scale = 2.0, bias = [1.0, 2.0, 3.0, 4.0]> (x)", 9),
    ],
)
def test_there_and_back(inputs, nodes, opset):
    converted(converted(model_of(inputs, "", nodes, opset), 22), opset)


@pytest.mark.parametrize(
    ("equation", "operands", "products"),
    [
        ("bij,bkj->bik", "x, x", 1),
        ("bij,j->ib", "x, g", 1),
        ("bij,bij->", "x, x", 1),
        ("...j,k->...kj", "x, g", 0),
        ("bij,ckj,j->cikb", "x, x, g", 1),
        ("bij->jb", "x", 0),
    ],
)
def test_einsum_becomes_products_and_sums(equation, operands, products):
    node = f'y = Einsum <equation = "{equation}"> ({operands})'
    result = converted(model_of(ROWS, "", node, 18, g=(8,)), 11)
    assert [node.op_type for node in result.graph.node].count("MatMul") == products


@pytest.mark.parametrize(("opset", "target"), [(13, 22), (22, 13)])
def test_a_window_that_overhangs_the_image_is_counted_as_it_was(opset, target):
    node = "y = AveragePool <kernel_shape = [3, 3], strides = [2, 2], count_include_pad = 1> (x)"
    converted(model_of(IMAGE, "", node, opset), target)
    large = converted(model_of("float[N, 4, 8, 8] x", "", node, opset), target)
    assert [node.op_type for node in large.graph.node] == ["AveragePool"]


def test_a_dim_beside_a_minus_one_is_assumed_not_to_be_zero():
    nodes = """s = Shape <start = 1> (x)  t = Concat <axis = 0> (rest, s)
               y = Reshape <allowzero = 1> (x, t)"""
    model = model_of("float[N, S] x", "int64[1] rest = {-1}", nodes, 18)
    converted(model, 13)
    assert tenon.optimize(model, opset=13).assumptions == ["S >= 1"]
    assert tenon.optimize(model, opset=14).assumptions == []


def test_a_node_that_has_not_changed_is_left_alone():
    model = model_of(ROWS, "", "[wave] y = Sin (x)", 21)
    result = tenon.optimize(model, opset=9, list_rewrites=True)
    assert result.report.rewrites == []
    assert [node.name for node in result.to_proto().graph.node] == ["wave"]


@pytest.mark.parametrize(("target", "version"), [(8, 3), (11, 6), (13, 7), (23, 11)])
def test_the_ir_version_matches(target, version):
    assert converted(model_of(ROWS, "", "y = Relu (x)", 21), target).ir_version == version


def test_subgraphs_and_functions_are_converted():
    model = onnx.parser.parse_model("""
      <ir_version: 10, opset_import: ["" : 21, "local" : 1]>
      g (float[N, S, 8] x) => (float[N, S, 8] y) <bool c = {1}> {
        y = If (c) <then_branch = a () => (p) { p = local.Twice (x) },
                    else_branch = b () => (q) { q = Gelu (x) }> }
      <domain: "local", opset_import: ["" : 21]>
      Twice (v) => (w) { u = Gelu (v)  w = Gelu (u) }""")
    assert not converted(model, 13).functions


def test_what_cannot_be_expressed_is_listed_with_the_reason():
    nodes = """warped = GridSample (x, grid)  again = GridSample (warped, grid)
               y = ReduceMax (again, axes)"""
    model = model_of(IMAGE + ", float[N, 3, 3, 2] grid, int64[1] axes", "", nodes, 20)
    with pytest.raises(tenon.Unsupported) as error:
        tenon.optimize(model, opset=13)
    assert str(error.value).splitlines() == [
        "3 nodes cannot be expressed in opset 13",
        "  GridSample: opset 13 has no GridSample",
        "    at main/GridSample 'warped' and 1 more",
        "  ReduceMax: before opset 18 its 'axes' must be constant",
        "    at main/ReduceMax 'y'",
    ]
