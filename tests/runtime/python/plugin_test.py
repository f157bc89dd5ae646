"""Plugins in Python, the package's command that loads them, and the examples."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import tenon
from tenon import testing
from tenon._plugins import load_plugin

EXAMPLES = Path(__file__).resolve().parents[3] / "examples"
SLICES = EXAMPLES / "slices.py"
MODEL = EXAMPLES / "slice.onnxtxt"
ACCELERATOR = EXAMPLES / "accelerator.py"


@pytest.fixture
def python(tmp_path):
    def python(*words, status=0):
        environment = {**os.environ, "PYTHONPATH": str(Path(tenon.__file__).parents[1])}
        command = [sys.executable, "-B", "-m", *map(str, words)]
        result = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert result.returncode == status, result.stdout + result.stderr
        assert "leaked" not in result.stderr
        return result

    return python


def test_a_violation_is_named_and_has_a_reproducer(python, tmp_path):
    result = python("tenon", "optimize", MODEL, "--plugin", SLICES, "--repro", "r", "-v")
    assert "drop_slice_carelessly broke shape inference" in result.stderr
    assert "it may drop elements" in result.stdout
    folder = tmp_path / "r" / "1-drop_slice_carelessly"
    models = folder / "before.onnxtxt", folder / "after.onnxtxt"
    python("tenon", "diff", *models, "--inputs", folder, status=1)


def test_rewrites_can_be_stopped_dumped_and_disabled(python, tmp_path):
    (tmp_path / "m.onnxtxt").write_text("""<ir_version: 10, opset_import: ["" : 18]>
        g (float[N, 2] x) => (y) <float[2, 2] w = {1, 2, 3, 4}>
        { a = MatMul (x, w)  b = Sin (a)  y = MatMul (b, w) }""")

    def ops(*words):
        command = ["optimize", "m.onnxtxt", "--plugin", ACCELERATOR, "--json", *words]
        return json.loads(python("tenon", *command).stdout)["ops_after"]

    assert ops("--dump-after", "matmul_as_conv")["Conv"] == 2
    assert "Conv" in (tmp_path / "matmul_as_conv.1.onnxtxt").read_text()
    assert ops("--stop-after", 1)["Conv"] == 1
    assert "Conv" not in ops("--disable", "matmul_as_conv")


def test_every_command_knows_what_a_plugin_adds(python, tmp_path):
    (tmp_path / "m.onnxtxt").write_text("""<ir_version: 10, opset_import: ["" : 18, "acme" : 1]>
        g (float[N] x) => (y) { y = acme.Gelu (x) }""")
    for words, expected in [
        (["passes"], "Uses the instruction for GELU"),
        (["operators"], "acme.Gelu"),
        (["infer", "m.onnxtxt"], "y  float[N]"),
        (["run", "m.onnxtxt", "--random"], "float["),
        (["diff", "m.onnxtxt", "m.onnxtxt"], "agree"),
    ]:
        assert expected in python("tenon", *words, "--plugin", ACCELERATOR).stdout


@pytest.mark.parametrize(
    ("source", "words"),
    [
        (None, "cannot be read: No such file"),
        ("x = 1", "defines no transformer and no operator"),
        ("def f(:", "SyntaxError"),
        ("import tenon\nraise KeyError('lost')", "line 2, in <module>"),
    ],
)
def test_a_plugin_that_does_not_load_is_an_error(python, tmp_path, source, words):
    if source is not None:
        (tmp_path / "p.py").write_text(source)
    assert words in python("tenon", "optimize", MODEL, "--plugin", "p.py", status=1).stderr
    with pytest.raises(tenon.InvalidArgument, match="the plugin"):
        tenon.optimize(MODEL, plugins=[tmp_path / "p.py"])


def test_a_plugin_offers_what_it_decorates_or_imports_by_name(tmp_path):
    header = "import tenon\nrelu = tenon.transformer('Relu')\n"
    (tmp_path / "beside_it.py").write_text(
        header + "@relu\ndef named(n, r): pass\n@relu\ndef unnamed(n, r): pass\n"
    )
    (tmp_path / "p.py").write_text(
        header
        + "from beside_it import named\n"
        + "for name in 'ab':\n    tenon.rule(lambda x: -x, name=name)(lambda x: None)\n"
    )
    report = tenon.optimize(MODEL, plugins=tmp_path / "p.py").report
    assert [p.name for p in report.passes[:4]] == ["named", "a", "b", "DeadCodeElimination"]


def test_the_example_tests_pass(python):
    python("pytest", "-q", "-p", "no:cacheprovider", EXAMPLES / "slices_test.py")


@pytest.mark.parametrize(
    ("name", "example"),
    [
        (
            "fuse_gelu",
            """g (float[N, 2] x) => (y) <float r = {1.4142135}, float one = {1}, float h = {0.5}>
            { a = Div (x, r)  b = Erf (a)  c = Add (b, one)  d = Mul (x, c)  y = Mul (d, h) }""",
        ),
        (
            "spell_out_layer_norm",
            "g (float[N, 3] x, float[3] s) => (y) { y = LayerNormalization (x, s) }",
        ),
        (
            "matmul_as_conv",
            "g (float[B, N, 2] x) => (y) <float[2, 1] w = {1, 2}> { y = MatMul (x, w) }",
        ),
        (
            "hoist_invariant",
            """g (float[N] x, int64 n) => (y) {
            y = Loop (n, "", x) <body = b (i, c, s) => (c, t) { e = Exp (x)  t = Add (s, e) }> }""",
        ),
    ],
)
def test_the_accelerator_lowering_is_sound(name, example):
    offered = {item.name: item for item in load_plugin(ACCELERATOR)}
    result = testing.search_for_fault(
        offered[name], example, variants=200, operators=[offered["acme.Gelu"]]
    )
    assert not result.found, str(result)
