import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import tenon
from tenon import OrtValue

X = np.arange(6, dtype=np.float32).reshape(2, 3)
NEGATE = "g (float[N, 3] x) => (float[N, 3] y, int64[2] s) { y = Neg (x)  s = Shape (x) }"


@pytest.fixture
def session(parse):
    return tenon.InferenceSession(parse(NEGATE))


def place_of(array):
    return "cpu", 0, array.dtype, array.shape, array.ctypes.data


def test_a_value_shares_a_contiguous_array_and_describes_it():
    x = X.copy()
    value = OrtValue.ortvalue_from_numpy(x)
    assert (value.shape(), value.data_type(), value.element_type()) == ([2, 3], "tensor(float)", 1)
    assert (value.data_ptr(), value.tensor_size_in_bytes()) == (x.ctypes.data, 24)
    assert value.is_tensor() and value.has_value() and not value.is_tensor_sequence()
    value.update_inplace(X + 1)
    assert_array_equal(x, X + 1)
    assert np.shares_memory(np.from_dlpack(value), x) and np.shares_memory(np.asarray(value), x)
    assert OrtValue.from_dlpack(x).data_ptr() == x.ctypes.data
    assert not np.shares_memory(np.array(value), x)


def test_a_value_is_made_from_any_layout_a_shape_or_bits():
    for x in (X.T, X.astype(">f4"), np.array(2, np.float32)):
        made = OrtValue.ortvalue_from_numpy(x).numpy()
        assert made.flags.c_contiguous
        assert_array_equal(made, x.astype(np.float32), strict=True)
    for kind in (np.int64, 7):
        assert OrtValue.ortvalue_from_shape_and_type([2], kind).data_type() == "tensor(int64)"
    one = OrtValue.ortvalue_from_numpy_with_onnx_type(np.array([0x3F80], np.uint16), 16)
    assert_array_equal(one.numpy(), np.ones(1, ml_dtypes.bfloat16), strict=True)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: OrtValue.ortvalue_from_numpy(X, "cuda"), "device 'cuda'"),
        (lambda: OrtValue.ortvalue_from_shape_and_type([-1], np.float32), "negative size"),
        (lambda: OrtValue.ortvalue_from_shape_and_type([1], 8), "cannot be laid out"),
        (lambda: OrtValue.ortvalue_from_shape_and_type([1], 999), "cannot be laid out"),
        (lambda: OrtValue.ortvalue_from_numpy_with_onnx_type(X, 10), "not equally wide"),
        (lambda: OrtValue.ortvalue_from_numpy(X).update_inplace(X[0]), "has 3 of float32"),
    ],
)
def test_names_what_is_wrong_with_a_value(call, message):
    with pytest.raises(tenon.Error, match=message):
        call()


def test_values_carry_sequences_from_run_to_run(parse):
    session = tenon.InferenceSession(
        parse("g (seq(float[2]) s, float[2] x) => (seq(float[2]) t) { t = SequenceInsert (s, x) }")
    )
    x = OrtValue.ortvalue_from_numpy(np.ones(2, np.float32))
    (t,) = session.run_with_ort_values(None, {"s": [], "x": x})
    assert t.is_tensor_sequence() and t.data_type() == "seq(tensor(float))"
    assert_array_equal(session.run(None, {"s": t, "x": x})[0], np.ones((2, 2)))
    with pytest.raises(tenon.InvalidArgument, match="not a tensor"):
        t.numpy()


def test_reads_and_writes_bound_addresses_at_each_run(session):
    x, y = X.copy(), np.zeros_like(X)
    binding = session.io_binding()
    binding.bind_input("x", *place_of(x))
    binding.bind_output("y", *place_of(y))
    for _ in range(2):
        x += 1
        session.run_with_iobinding(binding)
        assert_array_equal(y, -x)
    assert binding.get_outputs()[0].data_ptr() == y.ctypes.data
    assert not np.shares_memory(binding.copy_outputs_to_cpu()[0], y)


def test_an_output_may_be_bound_to_its_input(session):
    value = OrtValue.ortvalue_from_numpy(X.copy())
    binding = tenon.IOBinding(session)
    binding.bind_ortvalue_input("x", value)
    binding.bind_ortvalue_output("y", value)
    session.run_with_iobinding(binding)
    assert_array_equal(value.numpy(), -X)


def test_allocates_the_other_outputs_and_keeps_the_order_of_binding(session):
    binding = session.io_binding()
    binding.bind_output("s")
    binding.bind_output("y")
    assert not binding.get_outputs()[0].has_value()
    for x in (X, X[:1]):
        binding.bind_cpu_input("x", x)
        session.run_with_iobinding(binding)
        s, y = binding.copy_outputs_to_cpu()
        assert_array_equal(s, x.shape)
        assert_array_equal(y, -x)
    binding.clear_binding_inputs()
    with pytest.raises(tenon.InvalidArgument, match="'x' is missing"):
        session.run_with_iobinding(binding)
    binding.clear_binding_outputs()
    with pytest.raises(tenon.InvalidArgument, match="no output is bound"):
        session.run_with_iobinding(binding)


def test_an_empty_tensor_needs_no_address(session):
    binding = session.io_binding()
    binding.bind_input("x", "cpu", 0, np.float32, (0, 3), 0)
    binding.bind_output("y", "cpu", 0, np.float32, (0, 3), 0)
    session.run_with_iobinding(binding)
    assert binding.get_outputs()[0].shape() == [0, 3]


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (np.zeros((3, 2), np.float32), r"bound to memory of the shape \[3, 2\]"),
        (np.zeros((3, 3), np.float32), r"bound to memory of the shape \[3, 3\]"),
        (np.zeros((1, 3), np.float32), "'y'"),
        (np.zeros((2, 3), np.int32), "its buffer is int32"),
    ],
)
def test_refuses_memory_that_does_not_fit_the_output(session, y, message):
    binding = session.io_binding()
    binding.bind_cpu_input("x", X)
    binding.bind_output("y", *place_of(y))
    with pytest.raises(tenon.InvalidArgument, match=message):
        session.run_with_iobinding(binding)


@pytest.mark.parametrize(
    ("bind", "message"),
    [
        (lambda b: b.bind_cpu_input("y", X), "no input 'y'; it has x"),
        (lambda b: b.bind_output("x"), "no output 'x'; it has y, s"),
        (lambda b: b.bind_output("y", "cuda"), "device 'cuda'"),
        (lambda b: b.bind_output("y", buffer_ptr=X.ctypes.data), "needs an element_type"),
        (lambda b: b.bind_input("x", "cpu", 0, np.float32, (2, 3), 0), "the address 0"),
    ],
)
def test_names_what_is_wrong_with_a_binding(session, bind, message):
    with pytest.raises(tenon.Error, match=message):
        bind(session.io_binding())
