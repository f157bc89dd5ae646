import os
import sys
from pathlib import Path

import onnx
import pytest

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
