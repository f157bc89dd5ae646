"""What onnxruntime's options, config entries and other ways to run do on tenon."""

import gc
import json
import queue
import threading
from pathlib import Path

import numpy as np
import onnx
import pytest
from numpy.testing import assert_array_equal

import tenon

X = np.arange(3, dtype=np.float32)
W = np.array([10, 20, 30], np.float32)
FOLDER = "session.model_external_initializers_file_folder_path"
SAVED = "session.optimized_model_external_initializers_"


@pytest.fixture
def model(parse):
    model = parse("g (float[3] x) => (float[3] y) { t = Identity (x)  y = Add (t, w) }")
    model.graph.initializer.append(onnx.numpy_helper.from_array(W, "w"))
    return model


def save_external(model, path):
    path.parent.mkdir(exist_ok=True)
    onnx.save(model, path, save_as_external_data=True, size_threshold=0, location="w.bin")
    return path


def with_entries(entries, **fields):
    options = tenon.SessionOptions(**fields)
    for key, value in entries.items():
        options.add_session_config_entry(key, value)
    return options


def y_of(source, options=None):
    return tenon.InferenceSession(source, options).run(None, {"x": X})[0]


def test_finds_external_data_in_the_given_folder(model, tmp_path):
    path = save_external(model, tmp_path / "data" / "m.onnx").rename(tmp_path / "m.onnx")
    for source in (path, path.read_bytes()):
        assert_array_equal(y_of(source, with_entries({FOLDER: str(tmp_path / "data")})), X + W)
        with pytest.raises(tenon.InvalidArgument):
            y_of(source)


def test_replaces_initializers_without_reading_their_files(model, tmp_path):
    inline = model.SerializeToString()
    path = save_external(model, tmp_path / "m.onnx")
    (tmp_path / "w.bin").unlink()
    options = tenon.SessionOptions()
    options.add_external_initializers(["w"], [tenon.OrtValue.ortvalue_from_numpy(-W)])
    for source in (inline, path, path.read_bytes()):
        assert_array_equal(y_of(source, options), X - W)


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("v", W, "no initializer 'v'"),
        ("w", W[:2], r"is float\[3\], and its new value is float\[2\]"),
        ("w", W.astype(np.int32), r"its new value is int32\[3\]"),
    ],
)
def test_refuses_an_initializer_that_does_not_fit(model, name, value, message):
    options = tenon.SessionOptions()
    options.add_initializer(name, tenon.OrtValue.ortvalue_from_numpy(value))
    with pytest.raises(tenon.InvalidArgument, match=message):
        y_of(model, options)


@pytest.mark.parametrize("was_external", [False, True])
def test_saves_weights_to_the_file_that_is_named(model, tmp_path, was_external):
    source = save_external(model, tmp_path / "in" / "m.onnx") if was_external else model
    entries = {
        SAVED + "file_name": "weights",
        SAVED + "min_size_in_bytes": "12",
        "optimization.disable_specified_optimizers": "IdentityElimination;NoOpElimination",
    }
    for _ in range(2):
        y_of(source, with_entries(entries, optimized_model_filepath=tmp_path / "out.onnx"))
    assert {path.name for path in tmp_path.iterdir()} - {"in"} == {"out.onnx", "weights"}
    assert (tmp_path / "weights").read_bytes() == W.tobytes()
    assert len(onnx.load(tmp_path / "out.onnx").graph.node) == 2
    assert_array_equal(y_of(tmp_path / "out.onnx"), X + W)


def test_takes_hints_warns_of_unknown_entries_and_refuses_what_it_cannot_do(model, caplog):
    hints = {"session.intra_op.allow_spinning": "0", "session.load_model_format": "ONNX"}
    options = with_entries(hints)
    tenon.RunOptions().add_run_config_entry("memory.enable_memory_arena_shrinkage", "cpu:0")
    assert options.get_session_config_entry("session.intra_op.allow_spinning") == "0"
    assert not caplog.records
    options.add_session_config_entry("session.novelty", "1")
    assert "session.novelty" in caplog.text
    for kind in (KeyError, RuntimeError):
        with pytest.raises(kind, match="no config entry absent"):
            options.get_session_config_entry("absent")
    for refused in (
        lambda: options.add_session_config_entry("session.save_model_format", "ORT"),
        lambda: options.register_custom_ops_library("libops.so"),
        lambda: y_of(model, tenon.SessionOptions(optimized_model_filepath="m.ort")),
        lambda: tenon.InferenceSession(model, read_config_from_model=1),
    ):
        with pytest.raises(tenon.Unsupported):
            refused()


def test_the_severity_silences_a_session(parse, caplog):
    @tenon.transformer("Neg")
    def wrong(node, rewriter):
        return rewriter.replace(node.outputs[0], node.inputs[0])

    model = parse("g (float[3] x) => (float[3] y) { t = Neg (x)  y = Exp (t) }")
    for severity in (3, 2):
        y_of(model, tenon.SessionOptions(transformers=[wrong], log_severity_level=severity))
        assert bool(caplog.records) == (severity == 2)


def test_tells_apart_the_failures_of_loading(parse, model, tmp_path):
    (tmp_path / "empty.onnx").touch()
    for source, kind in [
        (tmp_path / "absent.onnx", tenon.NoSuchFile),
        (tmp_path / "empty.onnx", tenon.InvalidProtobuf),
        (b"junk" * 9, tenon.InvalidProtobuf),
        (model.SerializeToString()[:40], tenon.InvalidProtobuf),
        (parse("g (float x) => (float y) { y = Neg (nowhere) }"), tenon.InvalidGraph),
    ]:
        with pytest.raises(tenon.InvalidArgument) as caught:
            tenon.InferenceSession(source)
        assert caught.type is kind


def test_profiles_every_run_until_it_is_ended(model, tmp_path):
    options = tenon.SessionOptions(enable_profiling=True, profile_file_prefix=tmp_path / "p")
    session, other = (tenon.InferenceSession(model, options) for _ in range(2))
    for _ in range(2):
        session.run(None, {"x": X})
    path = Path(session.end_profiling())
    assert path.parent == tmp_path and path.name.startswith("p_")
    events = json.loads(path.read_text())
    assert [(e["cat"], e["args"].get("op_name", e["name"])) for e in events] == [
        ("Session", "session_initialization"),
        *[("Node", "Add"), ("Session", "model_run")] * 2,
    ]
    node, run = events[3:]
    assert node["name"].endswith("_kernel_time")
    assert run["ts"] <= node["ts"] <= run["ts"] + run["dur"] + 1
    assert session.end_profiling() == "" and session.get_profiling_start_time_ns() > 0

    # One that is never ended is written when its session goes.
    del other
    gc.collect()
    (second,) = set(tmp_path.iterdir()) - {path}
    assert len(json.loads(second.read_text())) == 1
    options.profile_file_prefix = tmp_path / "absent" / "p"
    with pytest.raises(tenon.InvalidArgument, match="cannot write the profile"):
        tenon.InferenceSession(model, options)


def test_run_async_calls_back_on_another_thread(model, caplog):
    session = tenon.InferenceSession(model)
    answers = queue.Queue()

    def callback(outputs, data, error):
        answers.put((data, outputs, error, threading.get_ident()))
        if data % 2:
            raise ValueError("from the callback")

    for i in range(20):
        session.run_async(["y"], {"x": X + i}, callback, i)
    for _ in range(20):
        i, outputs, error, thread = answers.get(timeout=60)
        assert error == "" and thread != threading.get_ident()
        assert_array_equal(outputs, [X + i + W])
    assert "from the callback" in caplog.text

    stopped = tenon.RunOptions()
    stopped.terminate = True
    for feeds, options, word in [({"x": X[:2]}, None, "'x'"), ({"x": X}, stopped, "")]:
        session.run_async(None, feeds, callback, 0, options)
        _, outputs, error, _ = answers.get(timeout=60)
        assert outputs == [] and error and word in error
