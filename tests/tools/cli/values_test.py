import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from onnx.reference import ReferenceEvaluator

SWITCHED = """g (bool[1] cached, float[2] x) => (float[2] y) {
  y = If (cached) <then_branch = a () => (p) { p = Neg (x) },
                   else_branch = b () => (q) { q = Exp (x) }> }"""


def pinned(tenon, declared, value, status=0):
    model = tenon.model(f"g ({declared} v) => (y) {{ y = Identity (v) }}")
    result = tenon("optimize", model, "out.onnx", "--value", f"v={value}", status=status)
    if status:
        return result.stderr
    return ReferenceEvaluator(tenon.load("out.onnx")).run(None, {})[0]


@pytest.mark.parametrize(("value", "left"), [("true", "Neg"), ("false", "Exp")])
def test_a_value_picks_a_branch(tenon, value, left):
    tenon("optimize", tenon.model(SWITCHED), "out.onnx", "--value", f"cached={value}")
    after = tenon.load("out.onnx")
    onnx.checker.check_model(after, full_check=True)
    assert [node.op_type for node in after.graph.node] == [left]
    assert [x.name for x in after.graph.input] == ["x"]


@pytest.mark.parametrize(
    ("declared", "value", "expected"),
    [
        ("int64", "16000", np.int64(16000)),
        ("int64", "9007199254740993", np.int64(9007199254740993)),
        ("float[1]", "0.5", np.float32([0.5])),
        ("float16[N]", "1,2,3", np.float16([1, 2, 3])),
        ("int32[B, S]", "[1, 2]", np.int32([[1, 2]])),
        ("bool[2, 1]", "True,0", np.array([[True], [False]])),
        ("string", "true", np.array("true", object)),
    ],
)
def test_a_value_takes_its_inputs_type_and_shape(tenon, declared, value, expected):
    np.testing.assert_array_equal(pinned(tenon, declared, value), expected, strict=True)


def test_a_value_comes_from_a_file(tenon):
    np.save(tenon.folder / "v.npy", np.eye(2))
    np.testing.assert_array_equal(pinned(tenon, "float[N, 2]", "v.npy"), np.float32(np.eye(2)))
    assert "the shape given is [2, 2]" in pinned(tenon, "float[N, 3]", "v.npy", status=1)


@pytest.mark.parametrize(
    ("declared", "value", "message"),
    [
        ("int64", "1.5", "the input 'v' is int64[]: int64 cannot hold 1.5"),
        ("uint8", "300", "uint8 cannot hold 300"),
        ("bool", "2", "bool cannot hold 2"),
        ("float", "yes", "'yes' is not a number"),
        ("float[2]", "1,2,3", "the number of elements given is 3"),
        ("float[2]", "absent.npy", "absent.npy"),
        ("seq(float[2])", "1,2", "only a tensor can be set"),
    ],
)
def test_a_value_that_does_not_fit_is_refused(tenon, declared, value, message):
    assert message in pinned(tenon, declared, value, status=1)


def test_every_command_takes_a_value_beside_a_whole_data_set(tenon):
    model, value = tenon.model(SWITCHED), "--value=cached=true"
    data = tenon.folder / "data"
    data.mkdir()
    for i, (name, x) in enumerate({"cached": np.array([False]), "x": np.float32([1, 2])}.items()):
        onnx.save_tensor(numpy_helper.from_array(x, name), data / f"input_{i}.pb")
    tenon("run", model, value, "--inputs", data, "--outputs", "out", "--output-format", "npy")
    assert np.load(tenon.folder / "out" / "output_0.npy").tolist() == [-1, -2]
    assert tenon.json("optimize", model, "half.onnx", value, "--inputs", data)["compared"]
    tenon("diff", model, "half.onnx", value)
    assert list(tenon.json("infer", model, value)["inputs"]) == ["x"]
    assert "did you mean 'cached'" in tenon("info", model, "--value=cache=1", status=1).stderr
