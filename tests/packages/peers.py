"""The installed wheel beside PyPI's onnx and onnxruntime. test_packages.sh runs this."""

import itertools
import os
import subprocess
import sys
from pathlib import Path

import pytest

# PyPI's onnxruntime reports its use over the network unless this is set.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
NO_TELEMETRY = "import sys; sys.modules['openvino_telemetry'] = None\n"

MODEL = Path(__file__).parents[2] / "examples" / "classifier.onnxtxt"

SCRIPT = """
import sys
import numpy as np

model = onnx.parser.parse_model(open(sys.argv[1]).read())
optimized = tenon.optimize(model).to_proto()
onnx.checker.check_model(optimized, full_check=True)
assert len(optimized.graph.node) == 3

feeds = {"image": np.arange(8, dtype=np.float32).reshape(2, 2, 2)}
reference = onnxruntime.InferenceSession(model.SerializeToString())
for runtime in (onnxruntime, tenon):
    session = runtime.InferenceSession(optimized.SerializeToString())
    np.testing.assert_allclose(session.run(None, feeds), reference.run(None, feeds), rtol=1e-5)
    ours, theirs = session.get_inputs()[0], reference.get_inputs()[0]
    assert (ours.name, ours.type, ours.shape) == (theirs.name, theirs.type, theirs.shape)
"""


@pytest.mark.parametrize("order", list(itertools.permutations(["onnx", "onnxruntime", "tenon"])))
def test_they_work_together_in_any_order_of_import(order):
    script = f"{NO_TELEMETRY}import {', '.join(order)}\n{SCRIPT}"
    result = subprocess.run([sys.executable, "-c", script, MODEL], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def test_the_wheel_stands_in_for_onnxruntime():
    replace = "import onnx, tenon; tenon.replace_onnxruntime(); import onnxruntime.quantization"
    check = "assert isinstance(reference, tenon.InferenceSession)"
    script = f"{NO_TELEMETRY}{replace}\n{SCRIPT}\n{check}"
    result = subprocess.run([sys.executable, "-c", script, MODEL], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
