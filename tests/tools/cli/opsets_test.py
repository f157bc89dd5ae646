"""Models that are newer than tenon, or older than it takes."""

import numpy as np
import onnx
import pytest

PLAIN = "g (float[N, 4] x) => (y) { a = Identity (x)  y = Relu (a) }"


def operators(model):
    return [node.op_type for node in model.graph.node]


def test_the_newest_opset_needs_no_warning(tenon):
    assert tenon("run", tenon.model(PLAIN, 29), "--random").stderr == ""


def test_a_newer_opset_is_inferred_and_saved_with_a_warning(tenon):
    result = tenon("optimize", tenon.model(PLAIN, 30), "-o", "out.onnx")
    assert "uses opset 30, and tenon knows opsets up to 29" in result.stderr
    saved = tenon.load("out.onnx")
    assert (operators(saved), saved.opset_import[0].version) == (["Relu"], 30)
    assert [
        d.dim_param or d.dim_value for d in saved.graph.output[0].type.tensor_type.shape.dim
    ] == ["N", 4]
    assert tenon.json("run", "out.onnx", "--random")["outputs"]["y"].startswith("float[")


@pytest.mark.parametrize(
    "nodes",
    [
        "a = Transpose <perm = [1, 0]> (x)  y = Transpose <perm = [1, 0]> (a)",
        "a = MatMul (x, w)  y = Add (a, w)",
        "a = Softmax (w)  y = Max (a, x)",
    ],
)
def test_an_operator_with_attributes_is_neither_removed_nor_made_nor_run(tenon, nodes):
    graph = "g (float[2, 2] x) => (y) <float[2, 2] w = {1, 2, 3, 4}> {" + nodes + "}"
    assert tenon.json("optimize", tenon.model(graph, 29))["nodes_after"] < 2
    before = operators(tenon.load(model := tenon.model(graph, 30)))
    tenon("optimize", model, "-o", "out.onnx")
    assert operators(tenon.load("out.onnx")) == before
    if "MatMul" not in nodes:
        assert f"{before[0]} (opset 30)" in tenon("run", model, "--random", status=1).stderr


@pytest.mark.parametrize(
    "node", ["Identity <twice = 1> (x)", "Identity (x, x)", "Add (x)", "Novel (x)"]
)
def test_a_new_signature_is_an_unknown_operator(tenon, node):
    graph = f"g (float[4] x) => (y) {{ a = {node}  y = Neg (a) }}"
    tenon("optimize", tenon.model(graph, 30), "-o", "out.onnx")
    saved = tenon.load("out.onnx")
    given = tenon.load("model.onnx").graph.node[0]
    given.ClearField("domain")
    assert saved.graph.node[0] == given
    assert not saved.graph.output[0].type.tensor_type.HasField("shape")
    assert "(opset 30)" in tenon("run", "model.onnx", "--random", status=1).stderr


@pytest.mark.parametrize(
    ("opset", "nodes", "expected"),
    [
        (6, "y = Add <broadcast = 1, axis = 0> (x, v)", [[2, 3], [5, 6]]),
        (6, "y = Gemm <broadcast = 1> (x, x, v)", [[8, 12], [16, 24]]),
        (5, "y = Mul <consumed_inputs = [0, 0]> (x, x)", [[1, 4], [9, 16]]),
        (
            4,
            "a = Relu <consumed_inputs = [0]> (x)  y = Reshape <shape = [1, -1]> (a)",
            [[1, 2, 3, 4]],
        ),
        (3, "y = Concat (x, x)", [[1, 2, 1, 2], [3, 4, 3, 4]]),
        (
            1,
            'a = Cast <to = "FLOAT"> (x)  y = Pad <paddings = [0, 1, 0, 0]> (a)',
            [[0, 1, 2], [0, 3, 4]],
        ),
        (1, "a = Neg (x)  y = Clip <min = -3.0, consumed_inputs = [0]> (a)", [[-1, -2], [-3, -3]]),
    ],
)
def test_a_model_from_before_opset_7_can_be_raised(tenon, opset, nodes, expected):
    graph = "g (float[2, 2] x) => (float[?, ?] y) <float[2] v = {1, 2}> {" + nodes + "}"
    model = tenon.model(graph, opset)
    assert "is too old" in tenon("optimize", model, status=1).stderr
    tenon("optimize", model, "--opset", 13, "-o", "out.onnx")
    onnx.checker.check_model(tenon.load("out.onnx"), full_check=True)
    np.save(tenon.folder / "x.npy", np.float32([[1, 2], [3, 4]]))
    tenon("run", "out.onnx", "--inputs", ".", "--outputs", ".", "--output-format", "npy")
    assert np.load(tenon.folder / "output_0.npy").tolist() == expected
