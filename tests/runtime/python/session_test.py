import gc
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import ml_dtypes
import numpy as np
import onnx
import pytest
from numpy.testing import assert_array_equal

import tenon as ort

NEGATE = "g (float[N, 3] x) => (float[N, 3] y, int64[2] s) { y = Neg (x)  s = Shape (x) }"
X = np.arange(6, dtype=np.float32).reshape(2, 3)


def test_runs_from_a_path_from_bytes_and_from_a_proto(parse, tmp_path):
    model = parse(NEGATE)
    onnx.save(model, path := tmp_path / "model.onnx")
    for source in (path, str(path), model.SerializeToString(), model):
        session = ort.InferenceSession(source, providers=ort.get_available_providers())
        y, s = session.run(None, {"x": X})
        assert_array_equal(y, -X, strict=True)
        assert_array_equal(s, np.array([2, 3]), strict=True)
    assert_array_equal(session.run(["s"], {"x": X}), [[2, 3]])


def test_describes_the_model(parse):
    model = parse(
        """net (float[N, ?, 3] x, int64 k, seq(float[2]) s) => (float[?, ?, ?] y) <int64 k = {1}> {
          y = Concat <axis = 0> (x, x)
        }""",
        header=', producer_name: "lathe", model_version: 7, metadata_props: ["labels" : "a,b"]',
    )
    session = ort.InferenceSession(model)
    assert [(a.name, a.type, a.shape) for a in session.get_inputs()] == [
        ("x", "tensor(float)", ["N", None, 3]),
        ("s", "seq(tensor(float))", []),
    ]
    assert [a.name for a in session.get_overridable_initializers()] == ["k"]
    assert session.get_outputs()[0].shape[::2] == ["2 * N", 3]
    meta = session.get_modelmeta()
    assert (meta.producer_name, meta.graph_name, meta.version) == ("lathe", "net", 7)
    assert meta.custom_metadata_map == {"labels": "a,b"}


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("float16", np.array([1.5, -2], np.float16)),
        ("bfloat16", np.array([1.5, -2], ml_dtypes.bfloat16)),
        ("bool", np.array([True, False])),
        ("uint64", np.array([2**64 - 1, 0], np.uint64)),
        ("double", np.zeros(0)),
        ("string", np.array(["tenon", "", "naïve\0"], object)),
    ],
)
def test_carries_each_kind_of_element(parse, name, value):
    model = parse(f"g ({name}[N] x) => ({name}[?] y) {{ y = Concat <axis = 0> (x, x) }}")
    (y,) = ort.InferenceSession(model).run(None, {"x": value})
    assert_array_equal(y, np.concatenate([value, value]), strict=True)


def test_carries_scalars_sequences_and_optionals(parse):
    session = ort.InferenceSession(
        parse("""g (seq(float) s, float x, optional(float) o) => (seq(float) t, bool has) {
          t = SequenceInsert (s, x)
          has = OptionalHasElement (o)
        }""")
    )
    t, has = session.run(None, {"s": [], "x": np.float32(2), "o": None})
    assert (t, has.shape, bool(has)) == ([2], (), False)
    assert session.run(None, {"s": t, "x": 3, "o": 1.0}) == [[2, 3], True]


def test_takes_arrays_in_any_layout_and_lists(parse):
    session = ort.InferenceSession(parse(NEGATE))
    unaligned = np.frombuffer(b"\0" + X.tobytes(), np.float32, offset=1).reshape(2, 3)
    frozen = np.frombuffer(X.tobytes(), np.float32).reshape(2, 3)
    repeated = np.broadcast_to(X[0], (2, 3))
    for x in (np.asfortranarray(X), X[::-1], X.astype(">f4"), unaligned, frozen, repeated):
        assert_array_equal(session.run(["y"], {"x": x})[0], -x)
    assert_array_equal(session.run(["y"], {"x": X.tolist()})[0], -X, strict=True)


def test_does_not_copy_a_contiguous_input(parse):
    session = ort.InferenceSession(parse(NEGATE))
    x = np.zeros((1 << 18, 3), np.float32)

    def peak_bytes(value):
        tracemalloc.start()
        session.run(["s"], {"x": value})
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak

    assert peak_bytes(x) < x.nbytes / 10 < peak_bytes(x[::-1])


def test_outputs_share_memory_with_nothing_and_outlive_the_session(parse):
    session = ort.InferenceSession(
        parse("""g (float[2] x) => (float[2] same, float[2] fixed, float[2] a, float[2] b) {
          same = Identity (x)
          fixed = Constant <value = float[2] {1, 2}> ()
          a = Neg (x)
          b = Identity (a)
        }""")
    )
    x = np.ones(2, np.float32)
    for _ in range(2):
        outputs = session.run(None, {"x": x})
        for output in outputs:
            output += 10
    del session
    gc.collect()
    assert_array_equal(outputs, [[11, 11], [11, 12], [9, 9], [9, 9]])


@pytest.mark.parametrize(
    ("outputs", "feeds", "message"),
    [
        (None, {"x": X.astype(np.float64)}, r"'x' is double\[2, 3\], and must be float\[N, 3\]"),
        (None, {"x": X.T}, r"'x' is float\[3, 2\]"),
        (None, {"xx": X}, "did you mean 'x'"),
        (None, {}, "'x' is missing"),
        (["yy"], {"x": X}, "did you mean 'y'"),
        (None, {"x": [[1], [2, 3]]}, "the input 'x'"),
        (None, {"x": {"a": 1}}, "the input 'x': it holds a dict"),
        (None, {"x": np.zeros(3, "datetime64[s]")}, "not an element type"),
    ],
)
def test_names_what_is_wrong_with_a_call(parse, outputs, feeds, message):
    with pytest.raises(ort.InvalidArgument, match=message):
        ort.InferenceSession(parse(NEGATE)).run(outputs, feeds)


def test_does_not_round_a_list_to_integers(parse):
    session = ort.InferenceSession(parse("g (int8[1] x) => (int8[1] y) { y = Neg (x) }"))
    for value in (1.5, 300):
        with pytest.raises(ort.InvalidArgument, match="int8 cannot hold"):
            session.run(None, {"x": [value]})


def test_names_what_is_wrong_with_a_model(parse):
    with pytest.raises(ort.InvalidArgument, match=r"absent\.onnx"):
        ort.InferenceSession("absent.onnx")
    with pytest.raises(ort.Unsupported, match=r"acme\.Foo"):
        ort.InferenceSession(parse("g (float x) => (float y) { y = acme.Foo (x) }"))
    with pytest.raises(TypeError, match="not int"):
        ort.InferenceSession(3)
    with pytest.warns(UserWarning, match="no CUDAExecutionProvider"):
        ort.InferenceSession(parse(NEGATE), providers=[("CUDAExecutionProvider", {})])


def test_follows_the_session_options(parse, tmp_path):
    model = parse("g (float[N] x) => (float[N] y) { t = Identity (x)  y = Neg (t) }")
    options = ort.SessionOptions()
    options.intra_op_num_threads = 1
    options.optimized_model_filepath = str(tmp_path / "saved.onnx")
    options.add_free_dimension_override_by_name("N", 5)

    def saved_operators(**arguments):
        assert ort.InferenceSession(model, options, **arguments).get_outputs()[0].shape == [5]
        return [node.op_type for node in onnx.load(tmp_path / "saved.onnx").graph.node]

    assert saved_operators() == ["Neg"]
    assert saved_operators(disabled_optimizers=["IdentityElimination"]) == ["Identity", "Neg"]
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    assert saved_operators() == ["Identity", "Neg"]
    with pytest.raises(AttributeError):
        options.intra_op_threads = 2


def test_another_thread_can_end_a_run_that_would_never_end(parse):
    session = ort.InferenceSession(
        parse("""g (bool go, float x) => (float y) {
          y = Loop ("", go, x) <body = b (int64 i, bool c, float v) => (bool d, float w) {
            d = Identity (c)
            w = Neg (v)
          }>
        }""")
    )
    options = ort.RunOptions()
    # The timer can only fire if the run has let go of the GIL.
    threading.Timer(0.05, setattr, [options, "terminate", True]).start()
    with pytest.raises(ort.Cancelled):
        session.run(None, {"go": True, "x": 1}, options)
    options.terminate = False
    assert session.run(None, {"go": False, "x": 1}, options) == [1]


def test_threads_share_a_session(parse):
    session = ort.InferenceSession(parse(NEGATE))
    inputs = [np.full((n, 3), n, np.float32) for n in range(200)]
    with ThreadPoolExecutor(4) as pool:
        outputs = pool.map(lambda x: session.run(["y"], {"x": x})[0], inputs)
    for x, y in zip(inputs, outputs, strict=True):
        assert_array_equal(y, -x)
