import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import tenon

X = np.arange(6, dtype=np.float32).reshape(2, 3)
TWO = "g (float[N, 3] x) => (float[N, 3] y, float[3, N] t) { y = Neg (x)  t = Transpose (x) }"


def open_session(parse, graph):
    model = parse(graph)
    model.opset_import.add(domain="com.microsoft", version=1)
    return tenon.InferenceSession(model)


def test_writes_to_the_start_of_a_buffer_and_only_in_that_run(parse):
    session = open_session(parse, TWO)
    buffer = np.full(8, 9, np.float32)
    y, t = session.run(None, {"x": X}, output_buffers={"y": buffer})
    assert_array_equal(y, -X, strict=True)
    assert_array_equal(t, X.T)
    assert np.shares_memory(y, buffer)
    session.run(None, {"x": X + 1})
    assert buffer.tolist() == [0, -1, -2, -3, -4, -5, 9, 9]


@pytest.mark.parametrize(
    ("graph", "second"),
    [
        (TWO, X.T),
        ("g (float[N, 3] x) => (float[N, 3] y, t) { y = Neg (x)  t = Identity (x) }", X),
    ],
)
def test_an_input_is_read_whole_before_its_memory_is_written(parse, graph, second):
    x = X.copy()
    _, t = open_session(parse, graph).run(None, {"x": x}, output_buffers={"y": x})
    assert_array_equal(x, -X)
    assert_array_equal(t, second)


PLAIN = """
    keys = Concat <axis = 2> (pk, k)  values = Concat <axis = 2> (pv, v)
    kt = Transpose <perm = [0, 1, 3, 2]> (keys)  s = MatMul (q, kt)  w = Softmax (s)
    y = MatMul (w, values)"""
CONCATS = "keys = Concat <axis = 2> (pk, k)  values = Concat <axis = 2> (pv, v)"


@pytest.mark.parametrize("nodes", [PLAIN, f"{CONCATS}  y = Neg (q)", f"{CONCATS}  y = Neg (pk)"])
def test_a_present_grows_in_the_buffer_of_its_past(parse, nodes):
    session = open_session(
        parse,
        """g (float[2, 3, 1, 4] q, float[2, 3, 1, 4] k, float[2, 3, 1, 4] v, float[2, 3, P, 4] pk,
              float[2, 3, P, 4] pv) => (y, keys, values) {"""
        + nodes
        + "}",
    )
    rng = np.random.default_rng(0)
    buffers = {name: np.zeros(24 * 5, np.float32) for name in ("keys", "values")}
    apart = shared = [None, *[np.zeros((2, 3, 0, 4), np.float32)] * 2]
    for _ in range(5):
        new = {name: rng.standard_normal((2, 3, 1, 4), np.float32) for name in "qkv"}
        apart = session.run(None, {**new, "pk": apart[1], "pv": apart[2]})
        shared = session.run(
            None, {**new, "pk": shared[1], "pv": shared[2]}, output_buffers=buffers
        )
        for got, want in zip(shared, apart, strict=True):
            assert_array_equal(got, want)


@pytest.mark.parametrize("grows", [False, True])
def test_group_query_attention_appends_in_place(parse, grows):
    session = open_session(
        parse,
        """g (float[1, 1, 32] qkv, float[1, 2, P, 4] pk, float[1, 2, P, 4] pv, int32[1] last,
              int32 total) => (y, keys, values) {
          y, keys, values = com.microsoft.GroupQueryAttention <num_heads = 4, kv_num_heads = 2>
            (qkv, "", "", pk, pv, last, total) }""",
    )
    rng = np.random.default_rng(0)
    buffers = {name: np.zeros(8 * 6, np.float32) for name in ("keys", "values")}
    room = 0 if grows else 6
    shared = [None, *(buffer[: 8 * room].reshape(1, 2, room, 4) for buffer in buffers.values())]
    apart = [None, shared[1].copy(), shared[2].copy()]
    for token in range(6):
        new = {
            "qkv": rng.standard_normal((1, 1, 32), np.float32),
            "last": [token],
            "total": token + 1,
        }
        apart = session.run(None, {**new, "pk": apart[1], "pv": apart[2]})
        shared = session.run(
            None, {**new, "pk": shared[1], "pv": shared[2]}, output_buffers=buffers
        )
        for got, want in zip(shared, apart, strict=True):
            assert_allclose(got, want, rtol=0)


ROOM = np.zeros(12, np.float32)


@pytest.mark.parametrize(
    ("outputs", "buffers", "words"),
    [
        (None, {"y": ROOM[:5]}, "takes 24 bytes, and its buffer has 20"),
        (None, {"y": ROOM[:7], "t": ROOM[6:]}, "'y' and 't' overlap"),
        (None, {"z": ROOM}, "there is no output 'z'"),
        (["t"], {"y": ROOM}, "is not asked for"),
        (None, {"y": ROOM[::2]}, "contiguous"),
        (None, {"y": np.frombuffer(bytes(24), np.float32)}, "writable"),
        (None, {"y": np.zeros(6, np.int32)}, "is float32, and its buffer is int32"),
    ],
)
def test_refuses_a_buffer_that_does_not_fit(parse, outputs, buffers, words):
    with pytest.raises(tenon.InvalidArgument, match=words):
        open_session(parse, TWO).run(outputs, {"x": X}, output_buffers=buffers)


def test_a_large_output_is_not_reused_while_it_is_held(parse):
    session = open_session(parse, TWO)
    held = [session.run(["y"], {"x": np.full((9000, 3), i, np.float32)})[0] for i in range(4)]
    del session
    assert [(y == -i).all() for i, y in enumerate(held)] == [True] * 4
