import os
import subprocess
import sys
from pathlib import Path

TOOLS = Path(__file__).parents[2] / "tools"


def run(script, *words):
    return subprocess.run([sys.executable, TOOLS / script, *words], capture_output=True, text=True)


def test_the_layering_check_finds_an_include_that_points_the_wrong_way(tmp_path):
    (tmp_path / "kernels").mkdir()
    source = tmp_path / "kernels" / "add.cc"
    source.write_text('#include "graph/op.h"\n#include "absl/types/span.h"\n')
    assert run("check_layers.py", tmp_path).returncode == 0
    source.write_text('#include "inference/dim.h"\n')
    result = run("check_layers.py", tmp_path)
    assert result.returncode == 1
    assert result.stderr == "kernels/add.cc:1: kernels/ may not use inference/\n"


def test_the_tables_in_the_docs_are_those_of_the_code():
    result = run("update_docs.py", "--check", os.environ["TENON"])
    assert result.returncode == 0, result.stderr
