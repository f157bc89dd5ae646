import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest

import tenon

CLASSIFIER = Path(__file__).parents[3] / "examples" / "classifier.onnxtxt"


def operators(proto):
    return [node.op_type for node in proto.graph.node]


def test_optimizes_and_saves(tmp_path):
    model = tenon.optimize(CLASSIFIER, tmp_path / "out.onnx", check="numeric")
    assert (model.nodes_before, model.nodes_after, model.violations) == (11, 3, [])
    assert model.outputs[0].shape == ["batch", 3]
    assert onnx.load(tmp_path / "out.onnx") == model.to_proto()
    assert operators(model.to_proto()) == ["Reshape", "Gemm", "Softmax"]
    onnx.checker.check_model(model.to_proto(), full_check=True)


def test_says_what_a_model_costs():
    info = tenon.info(CLASSIFIER)
    assert (info.flops, [layer.op for layer in info.layers]) == ("24 * batch", ["MatMul"])
    assert tenon.info(CLASSIFIER, dims={"batch": 2}).flops == 48


@pytest.mark.parametrize("value", [3, [3.0], np.float64(3), "3"])
def test_makes_an_input_a_constant(parse, value):
    model = parse("g (float[2] x, float[1] gain) => (float[2] y) { y = Mul (x, gain) }")
    assert [x.name for x in tenon.optimize(model, values={"gain": value}).inputs] == ["x"]
    session = tenon.InferenceSession(model, tenon.SessionOptions(values={"gain": value}))
    assert session.run(None, {"x": np.float32([1, 2])})[0].tolist() == [3, 6]


def test_follows_the_options():
    assert tenon.optimize(CLASSIFIER, level="disabled").nodes_after == 11
    kept = tenon.optimize(CLASSIFIER, disable="DeadCodeElimination")
    assert "Sigmoid" in operators(kept.to_proto())
    assert tenon.optimize(CLASSIFIER, dims={"batch": 4}).outputs[0].shape == [4, 3]
    renamed = tenon.infer_shapes(CLASSIFIER, input_shapes={"image": ["B", 2, 2]}, assume="B <= 8")
    assert renamed.tensor("rows").shape == ["B", 4]
    assert "B <= 8" in renamed.assumptions
    with pytest.raises(tenon.InvalidArgument, match="did you mean 'GemmFusion'"):
        tenon.optimize(CLASSIFIER, disable=["GemFusion"])
    with pytest.raises(tenon.InvalidArgument, match="one of disabled, basic"):
        tenon.optimize(CLASSIFIER, level="high")


def test_infers_and_explains(parse):
    model = parse("""g (float[N] x) => (float[?, ?] y) {
      twice = Concat <axis = 0> (x, x)
      found = NonZero (twice)
      y = Cast <to = 1> (found)
    }""")
    inferred = tenon.infer_shapes(model)
    assert inferred.tensor("found").shape == [1, None]
    declared = {v.name: v.type.tensor_type.shape for v in inferred.to_proto().graph.value_info}
    assert declared["twice"].dim[0].dim_param == "2 * N"
    assert "from 1 cause:\n  main/NonZero" in tenon.explain(model)
    assert "'twice' is float[2 * N]" in tenon.explain(model.SerializeToString(), "twice")


def test_simplify_freezes_initializers_where_optimize_warns(parse, caplog):
    model = parse("""g (float x, float w) => (float y) <float w = {2}> {
      t = Exp (w)
      y = Add (x, t)
    }""")
    simplified, ok = tenon.simplify(model)
    assert ok and operators(simplified) == ["Add"]
    assert [value.name for value in simplified.graph.input] == ["x"]
    assert not caplog.records
    assert tenon.optimize(model).nodes_after == 2
    assert "1 initializer among its inputs" in caplog.records[0].getMessage()


@pytest.mark.parametrize(
    "shapes, expected",
    [
        ({"x": [0, -1, 5]}, "float[N,3,5]"),
        ({"x": [2, 0, -1]}, "float[2,3,x_dim2]"),
        ({None: [-1, 4, 5]}, "float[N,4,5]"),
    ],
)
def test_simplify_keeps_the_dims_that_are_given_as_0_or_less(parse, tmp_path, shapes, expected):
    model = parse("g (float[N, 3, ?] x) => (float[?, ?, ?] y) { y = Relu (x) }")
    onnx.save(model, tmp_path / "m.onnx")
    for source in (model, model.SerializeToString(), tmp_path / "m.onnx"):
        simplified, _ = tenon.simplify(source, overwrite_input_shapes=shapes)
        assert f"({expected} x) => ({expected} y)" in onnx.printer.to_text(simplified)


def test_simplify_wants_names_for_several_inputs(parse):
    model = parse("g (float[N] a, float[N] b) => (float[N] y) { y = Add (a, b) }")
    with pytest.raises(tenon.InvalidArgument, match="needs a name"):
        tenon.simplify(model, overwrite_input_shapes={None: [2]})


def test_does_not_import_onnx():
    script = f"import sys, tenon; tenon.optimize({str(CLASSIFIER)!r}); print('onnx' in sys.modules)"
    folder = Path(tenon.__file__).parents[1]
    result = subprocess.run([sys.executable, "-c", script], cwd=folder, capture_output=True)
    assert (result.stdout, result.stderr) == (b"False\n", b"")


def test_reports_what_the_transformers_did():
    model = tenon.optimize(CLASSIFIER, list_rewrites=True, check="numeric")
    report = model.report
    assert len(report.rewrites) == sum(p.rewrites for p in report.passes) == report.validated
    assert "GemmFusion" in {attempt.transformer for attempt in report.rewrites}
    assert model.stats_after.ops == {"Gemm": 1, "Reshape": 1, "Softmax": 1}
    assert [tensor.shape for tensor in model.tensors()][-1] == ["batch", 3]


def test_checks_on_real_inputs(tmp_path):
    port = tenon.infer_shapes(CLASSIFIER).inputs[0]
    data = np.ones([size if isinstance(size, int) else 2 for size in port.shape], np.float32)
    np.save(tmp_path / f"{port.name}.npy", data)
    assert not tenon.optimize(CLASSIFIER).report.compared
    for inputs in ({port.name: data}, tmp_path, [tmp_path, {port.name: data}]):
        assert tenon.optimize(CLASSIFIER, inputs=inputs).report.compared
    with pytest.raises(tenon.InvalidArgument, match="on the given inputs"):
        tenon.diff(CLASSIFIER, CLASSIFIER, inputs={port.name: data.astype(np.int8)})
    assert tenon.optimize(CLASSIFIER, check="shapes").report.validated == 0


def test_cuts_and_converts():
    proto = tenon.optimize(CLASSIFIER, cut_at="rows", opset=21).to_proto()
    assert operators(proto) == ["Gemm", "Softmax"]
    assert proto.opset_import[0].version == 21
    with pytest.raises(TypeError, match="cut_after"):
        tenon.optimize(CLASSIFIER, cut_after="rows")


def test_compares_models(parse):
    assert tenon.diff(CLASSIFIER, tenon.optimize(CLASSIFIER)).agree
    relu, absolute = (
        parse(f"g (float[N] x) => (float[N] y) {{ y = {op} (x) }}") for op in ("Relu", "Abs")
    )
    difference = tenon.diff(relu, absolute)
    assert not difference.agree
    assert "the output 'y'" in difference.mismatch


def test_profiles_a_run(tmp_path):
    options = tenon.RunOptions()
    options.profile = tenon.Profile()
    tenon.InferenceSession(CLASSIFIER).run(None, {"image": [[[1, 2], [3, 4]]]}, options)
    assert {op: calls for op, calls, _ in options.profile.totals()}["Softmax"] == 1
    options.profile.write_trace(tmp_path / "trace.json")
    assert "Softmax" in (tmp_path / "trace.json").read_text()
