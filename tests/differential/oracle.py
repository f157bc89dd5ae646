"""Holds tenon against unoptimized onnxruntime, which defines a model's result."""

import os
import re
import zlib

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnx
import onnx.parser
import onnxruntime

import tenon

LEVELS = tenon.GraphOptimizationLevel
FUNCTIONS = {"min": min, "max": max, "broadcast": lambda *s: next((n for n in s if n != 1), 1)}


def parse(graph, opset=18):
    """A model from a graph in ONNX's text format, which may use com.microsoft's operators."""
    microsoft = ', "com.microsoft" : 1' if "com.microsoft." in graph else ""
    header = f'<ir_version: 10, opset_import: ["" : {opset}{microsoft}]>\n'
    return onnx.parser.parse_model(header + graph)


def reference_session(model):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


def tenon_session(model, level=LEVELS.ORT_ENABLE_ALL):
    options = tenon.SessionOptions(graph_optimization_level=level, intra_op_num_threads=1)
    session = tenon.InferenceSession(model, options)
    assert not session.get_violations(), session.get_violations()[0].report
    return session


def reference_results(model, feed_sets):
    """Each set of inputs on which onnxruntime gives a result, with that result."""
    try:
        session = reference_session(model)
    except Exception:
        return []
    results = []
    for feeds in feed_sets:
        try:
            results.append((feeds, session.run(None, feeds)))
        except Exception:
            continue
    return results


def assert_same(actual, expected, tolerance, what):
    """Floats may differ by `tolerance` of the largest finite element; all else is equal."""
    if isinstance(expected, dict):
        assert list(actual) == list(expected), what
        actual, expected = (np.array(list(values.values())) for values in (actual, expected))
    if expected is None or isinstance(expected, list):
        assert type(actual) is type(expected) and len(actual or ()) == len(expected or ()), what
        for index, item in enumerate(expected or ()):
            assert_same(actual[index], item, tolerance, f"{what}[{index}]")
        return
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape), (
        f"{what} is {actual.dtype}{list(actual.shape)}, not {expected.dtype}{list(expected.shape)}"
    )
    if expected.dtype.kind != "f":
        np.testing.assert_array_equal(actual, expected, err_msg=what)
        return
    actual, expected = actual.astype(np.float64), expected.astype(np.float64)
    scale = np.abs(expected[np.isfinite(expected)]).max(initial=0)
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance * scale, err_msg=what)


def _size_of(dim, sizes):
    """The size that a claimed dim stands for, or None if the inputs' sizes do not tell."""
    if not isinstance(dim, str):
        return dim
    try:
        code = re.sub(r"`([^`]*)`", lambda name: str(sizes[name[1]]), dim)
        return sizes[dim] if dim in sizes else eval(code, {"__builtins__": {}}, FUNCTIONS | sizes)
    except (KeyError, NameError, SyntaxError):
        return None


def _dims_of(value):
    return [
        dim.dim_value if dim.HasField("dim_value") else dim.dim_param or None
        for dim in value.type.tensor_type.shape.dim
    ]


def assert_shapes_hold(saved, feeds, results, what):
    """The shapes that a saved model claims for its outputs are those of `results`."""
    named = {
        (dim, size)
        for value in saved.graph.input
        if isinstance(feeds.get(value.name), np.ndarray)
        for dim, size in zip(_dims_of(value), feeds[value.name].shape, strict=False)
        if isinstance(dim, str)
    }
    sizes = dict(named)
    for value, result in zip(saved.graph.output, results, strict=True):
        if isinstance(result, np.ndarray) and value.type.tensor_type.HasField("shape"):
            claimed = [_size_of(dim, sizes) for dim in _dims_of(value)]
            assert len(claimed) == result.ndim and all(
                size in (None, real) for size, real in zip(claimed, result.shape, strict=True)
            ), f"{what} claims {_dims_of(value)} for {value.name}, which is {result.shape}"


def _conversions(model):
    """Those to try on this model. TENON_CONVERTED_PERCENT=100 tries them on all."""
    draw = zlib.crc32(model.SerializeToString())
    percent = int(os.environ.get("TENON_CONVERTED_PERCENT", "5"))
    if draw % 100 < percent:
        yield {"opset": 7 + draw // 100 % 18}
    if draw % 25 < percent and any(node.domain == "com.microsoft" for node in model.graph.node):
        yield {"standard_ops": True}


def assert_conversions_agree(model, expected, tolerance):
    """A conversion may be refused, and its result may fail, but it never gives other values."""
    if any(node.op_type == "DynamicQuantizeLSTM" for node in model.graph.node):
        return  # It becomes an LSTM that does not round its activations.
    for options in _conversions(model):
        try:
            converted = tenon.optimize(model, level="disabled", **options).to_proto()
        except tenon.Error:
            continue
        for feeds, results in expected:
            for _, actual in reference_results(converted, [feeds]):
                for got, wanted in zip(actual, results, strict=True):
                    if getattr(wanted, "dtype", None) in (np.int8, np.uint8):
                        # A tie between two steps may be rounded the other way.
                        got = np.where(abs(got.astype(int) - wanted) == 1, wanted, got)
                    assert_same(got, wanted, tolerance, f"the model with {options}")


def compare(model, feed_sets, tolerance=1e-4):
    """Gives on how many sets of inputs onnxruntime runs the model.

    On each of those, tenon's sessions and the model that it saves must give the same results, and
    the shapes that it claims must be true.
    """
    expected = reference_results(model, feed_sets)
    if not expected:
        return 0
    try:
        inferred = tenon.infer_shapes(model).to_proto()
        optimized = tenon.optimize(model, fail_on_violation=True).to_proto()
        runners = {
            "the session": tenon_session(model),
            "the unoptimized session": tenon_session(model, LEVELS.ORT_DISABLE_ALL),
            "the saved model": reference_session(optimized),
        }
        assert_conversions_agree(model, expected, tolerance)
        for feeds, results in expected:
            for name, runner in runners.items():
                assert_same(runner.run(None, feeds), results, tolerance, name)
            assert_shapes_hold(inferred, feeds, results, "inference")
            assert_shapes_hold(optimized, feeds, results, "the saved model")
    except Exception as error:
        error.add_note(onnx.printer.to_text(model)[:4000])
        if "feeds" in locals():
            error.add_note(f"inputs: { {name: np.shape(x) for name, x in feeds.items()} }")
        raise
    return len(expected)


def assert_agrees(model, *feed_sets, tolerance=1e-4):
    """As `compare`, for inputs that onnxruntime is known to run."""
    session = reference_session(model)
    for feeds in feed_sets:
        session.run(None, feeds)
    assert compare(model, feed_sets, tolerance) == len(feed_sets) > 0
