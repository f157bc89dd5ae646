import json
import os
import subprocess

import onnx
import pytest


class Tenon:
    """Runs the command in a folder of its own."""

    def __init__(self, folder):
        self.folder = folder

    def __call__(self, *words, status=0):
        command = [os.environ["TENON"], *map(str, words)]
        result = subprocess.run(command, cwd=self.folder, capture_output=True, text=True)
        assert result.returncode == status, result.stderr
        return result

    def json(self, *words):
        return json.loads(self(*words, "--json").stdout)

    def model(self, graph, opset=18):
        """Writes a graph in ONNX's text format, and gives the file's name."""
        header = f'<ir_version: 8, opset_import: ["" : {opset}, "acme" : 1]>\n'
        onnx.save(onnx.parser.parse_model(header + graph), self.folder / "model.onnx")
        return "model.onnx"

    def load(self, name):
        return onnx.load(self.folder / name)


@pytest.fixture
def tenon(tmp_path):
    return Tenon(tmp_path)
