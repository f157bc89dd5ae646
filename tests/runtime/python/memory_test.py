"""Resident memory, which a sanitizer's allocator would blur."""

import os
from pathlib import Path

import numpy as np
import onnx
import pytest

import tenon


def resident_megabytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 2**20


@pytest.mark.parametrize("from_bytes", [False, True])
def test_more_sessions_of_a_model_take_no_more_weights(parse, tmp_path, from_bytes):
    model = parse("g (float[N, 4096] x) => (float[N, 4096] y) { y = MatMul (x, w) }")
    weights = np.full((4096, 4096), 0.5, np.float32)  # 64 MiB
    model.graph.initializer.append(onnx.numpy_helper.from_array(weights, "w"))
    onnx.save(model, path := tmp_path / "model.onnx")
    source = path.read_bytes() if from_bytes else path
    sessions, sizes = [], []
    for threads in (0, 0, 1, 2):
        options = tenon.SessionOptions()
        options.intra_op_num_threads = threads
        sessions.append(tenon.InferenceSession(source, options))
        assert sessions[-1].run(None, {"x": np.ones((1, 4096), np.float32)})[0][0, 0] == 2048
        sizes.append(resident_megabytes())
    assert sizes[-1] - sizes[0] < 8


@pytest.mark.parametrize("dtype", ["float", "int8"])
def test_sessions_with_other_options_hold_equal_weights_once(parse, tmp_path, dtype):
    product = "MatMul" if dtype == "float" else "MatMulInteger"
    model = parse(f"g (int64[N] i) => (y) {{ x = Gather (table, i)  y = {product} (x, w) }}")
    random = np.random.default_rng(0)
    element = np.float32 if dtype == "float" else np.int8
    shape = (4096, 8192 // np.dtype(element).itemsize)  # 32 MiB
    table = random.integers(-3, 4, shape[::-1], np.int8).astype(element)
    weights = random.integers(-128, 128, shape, np.int8).astype(element)
    for name, array in (("table", table), ("w", weights)):
        model.graph.initializer.append(onnx.numpy_helper.from_array(array, name))
    onnx.save(model, path := tmp_path / "model.onnx")
    sessions, sizes = [], []
    for rows in (1, 2, 3, 4):
        options = tenon.SessionOptions()
        options.add_free_dimension_override_by_name("N", rows)
        sessions.append(tenon.InferenceSession(path, options))
        sizes.append(resident_megabytes())
    assert sizes[-1] - sizes[0] < 16
    last = sessions[-1]
    sessions.clear()
    (y,) = last.run(None, {"i": np.arange(4)})
    np.testing.assert_array_equal(y[:, :64], table[:4].astype(int) @ weights[:, :64].astype(int))


@pytest.mark.parametrize(
    "body",
    [
        "a = Sin (x)  b = CumSum (a, zero)  y = Add (a, b)",
        "a = NonZero (x)  b = CumSum (a, zero)  y = Cast <to = 1> (b)",  # no plan has its sizes
    ],
)
def test_gives_back_what_one_huge_input_took(parse, body):
    model = parse(f"g (float[N] x) => (y) <int64 zero = {{0}}> {{ {body} }}")
    session = tenon.InferenceSession(model)
    huge = np.ones(2**24, np.float32)  # 64 MiB
    session.run(None, {"x": huge[:100]})
    before = resident_megabytes()
    assert session.run(None, {"x": huge})[0].size == huge.size
    assert resident_megabytes() - before < 16
