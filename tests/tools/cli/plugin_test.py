import os
from pathlib import Path

import pytest

BUILD = Path(os.environ["TENON"]).resolve().parents[1]
PLUGIN = BUILD / "examples" / "swish_plugin.so"
SWISH = "g (float[N] x) => (float[N] y) { s = Sigmoid (x)  y = Mul (s, x) }"


def test_a_library_adds_a_rule_and_an_operator(tenon):
    # A bare name is a file in the current folder.
    (tenon.folder / "p.so").symlink_to(PLUGIN)
    result = tenon("optimize", tenon.model(SWISH), "out.onnx", "--plugin", "p.so", "-v")
    assert "FuseSwish" in result.stdout
    assert [node.op_type for node in tenon.load("out.onnx").graph.node] == ["Swish"]
    assert tenon.json("infer", "out.onnx", "--plugin", "p.so")["exact"] == 1
    assert tenon.json("passes", "--plugin", "p.so")["passes"][0]["name"] == "FuseSwish"


@pytest.mark.parametrize(
    ("plugins", "words"),
    [
        (["absent.so"], "the plugin absent.so cannot be loaded"),
        (["model.onnx"], "the plugin model.onnx cannot be loaded"),
        ([BUILD / "runtime" / "api" / "libtenon.so"], "does not define TENON_PLUGIN"),
        (["rules.py"], "the plugin rules.py needs Python"),
        ([PLUGIN, PLUGIN], "FuseSwish is added twice"),
    ],
)
def test_what_is_no_plugin_is_an_error(tenon, plugins, words):
    options = [word for plugin in plugins for word in ("--plugin", plugin)]
    assert words in tenon("optimize", tenon.model(SWISH), *options, status=1).stderr
