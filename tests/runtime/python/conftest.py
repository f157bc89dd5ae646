import os
import subprocess
import sys
import textwrap
from pathlib import Path

import onnx
import pytest

# PyPI's onnxruntime reports its use over the network unless this is set.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

# ctest names the command, and so the build tree. Otherwise the installed package is tested.
if "TENON" in os.environ:
    sys.path.insert(0, str(Path(os.environ["TENON"]).resolve().parents[1] / "python"))


@pytest.fixture
def parse():
    def parse(graph, opset=18, header=""):
        return onnx.parser.parse_model(
            f'<ir_version: 10, opset_import: ["" : {opset}, "acme" : 1]{header}>\n{graph}'
        )

    return parse


@pytest.fixture
def run_script(tmp_path):
    """Runs its parts as one file in a new interpreter, and gives what it printed."""
    import tenon

    def run_script(*parts, flags=(), only_from=None, status=0):
        script = tmp_path / "script.py"
        script.write_text("\n".join(map(textwrap.dedent, parts)))
        folder = only_from or Path(tenon.__file__).parents[1]
        result = subprocess.run(
            [sys.executable, *flags, script],
            cwd=tmp_path,
            env={**os.environ, "PYTHONPATH": str(folder)},
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert (result.returncode, result.stderr) == (status, ""), result.stdout + result.stderr
        return result.stdout

    return run_script
