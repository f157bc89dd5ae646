"""Turns NumPy arrays into tensors and back, copying only what is not laid out as a tensor is."""

import functools
import importlib
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import numpy.typing as npt

from . import _native
from ._errors import InvalidArgument, Unsupported

Array = npt.NDArray[Any]
ElementType = np.dtype[Any] | str
Datum = _native.Tensor | _native.Map | list[_native.Tensor] | None

# By the numbers of ONNX's TensorProto.DataType.
_STRING = 8
_NUM_CODES = 29
_NUMPY_NAMES = {
    1: "float32",
    2: "uint8",
    3: "int8",
    4: "uint16",
    5: "int16",
    6: "int32",
    7: "int64",
    9: "bool",
    10: "float16",
    11: "float64",
    12: "uint32",
    13: "uint64",
    14: "complex64",
    15: "complex128",
}
_ML_DTYPES_NAMES = {
    16: "bfloat16",
    17: "float8_e4m3fn",
    18: "float8_e4m3fnuz",
    19: "float8_e5m2",
    20: "float8_e5m2fnuz",
    24: "float8_e8m0fnu",
}
_CODES = {name: code for code, name in (_NUMPY_NAMES | _ML_DTYPES_NAMES).items()}


@functools.cache
def _dtype_of(code: int) -> np.dtype[Any]:
    if code in _NUMPY_NAMES:
        return np.dtype(_NUMPY_NAMES[code])
    name = _native.dtype_name(code)
    if code not in _ML_DTYPES_NAMES:
        raise Unsupported(f"an input or an output cannot be {name} in Python")
    try:
        dtype: np.dtype[Any] = np.dtype(
            getattr(importlib.import_module("ml_dtypes"), _ML_DTYPES_NAMES[code])
        )
    except ImportError:
        raise Unsupported(f"{name} needs the package ml_dtypes") from None
    return dtype


@functools.cache
def _code_of(dtype: np.dtype[Any]) -> int | None:
    return _STRING if dtype.kind in "OSUT" else _CODES.get(dtype.name)


def element_type(code: int) -> ElementType | None:
    """NumPy's type, or else ONNX's name for one that it lacks. None if it is unknown."""
    if code == _STRING:
        return np.dtype(object)
    try:
        return _dtype_of(code) if code else None
    except Unsupported:
        return _native.dtype_name(code)


@functools.cache
def dtype_named(name: str) -> np.dtype[Any] | None:
    """NumPy's type of numbers for ONNX's name, such as "float"."""
    codes = [code for code in _CODES.values() if _native.dtype_name(code) == name]
    return _dtype_of(codes[0]) if codes else None


def element_type_code(dtype: npt.DTypeLike | None) -> int:
    if dtype is None:
        return 0
    if isinstance(dtype, str) and dtype in _codes_beyond_numpy():
        return _codes_beyond_numpy()[dtype]
    code = _code_of(np.dtype(dtype))
    if code is None:
        raise InvalidArgument(f"{np.dtype(dtype)} is not an element type that tenon takes")
    return code


@functools.cache
def _codes_beyond_numpy() -> dict[str, int]:
    return {_native.dtype_name(code): code for code in range(max(_NUMPY_NAMES) + 1, _NUM_CODES)}


def _from_python(value: object, code: int) -> Array:
    """Lists and numbers have no element type of their own, so they take the declared one."""
    if code == _STRING:
        return np.array(value, dtype=object)
    array = np.asarray(value)
    if code not in _NUMPY_NAMES and code not in _ML_DTYPES_NAMES:
        return array
    dtype = _dtype_of(code)
    if array.size > 0 and array.dtype.kind not in "biufc":
        return array
    if dtype.kind not in "biu":
        return array if array.dtype.kind == "c" and dtype.kind != "c" else array.astype(dtype)
    with np.errstate(invalid="ignore"):
        whole = array.astype(dtype)
    if not np.array_equal(whole, array):
        raise InvalidArgument(f"it has a value that {dtype.name} cannot hold")
    return whole


def to_tensor(value: object, declared: int) -> _native.Tensor:
    has_dtype = hasattr(value, "__array__")
    array = np.asarray(value) if has_dtype else _from_python(value, declared)
    code = _code_of(array.dtype)
    if code is None:
        raise InvalidArgument(f"{array.dtype} is not an element type that tenon takes")
    if code == _STRING:
        return _native.Tensor.of_strings(array.shape, array.ravel().tolist())
    flags = array.flags
    if not (flags.c_contiguous and flags.aligned and array.dtype.isnative):
        array = np.array(array, dtype=_dtype_of(code), order="C")
    return _native.Tensor.view(code, array)


def _to_map(value: object, declared: _native.Type) -> _native.Map:
    """As in onnxruntime, a list of one dict may stand for the dict."""
    maps: list[Any] = list(value) if isinstance(value, list | tuple | np.ndarray) else [value]
    if not all(isinstance(item, Mapping) for item in maps):
        raise InvalidArgument("it must be a dict, or a list of dicts")
    if any(item.keys() != maps[0].keys() for item in maps):
        raise InvalidArgument("its dicts must all have the same keys")
    keys = list(maps[0]) if maps else []
    rows = [[item[key] for key in keys] for item in maps]
    values = rows[0] if len(rows) == 1 and not declared.is_map_sequence else rows
    return _native.Map(to_tensor(keys, declared.key), to_tensor(values, declared.dtype))


def to_datum(name: str, value: object, declared: _native.Type | None) -> Datum:
    try:
        if value is None:
            return None
        if declared is None:
            return to_tensor(value, 0)
        if declared.is_sequence and isinstance(value, list | tuple):
            return [to_tensor(item, declared.dtype) for item in value]
        return _to_map(value, declared) if declared.key else to_tensor(value, declared.dtype)
    except ValueError as error:
        raise InvalidArgument(f"the input '{name}': {error}") from None


def to_buffer(name: str, array: object) -> _native.Tensor:
    """A view of memory that a run may write."""
    if isinstance(array, np.ndarray) and array.flags.carray and array.dtype.isnative:
        code = _code_of(array.dtype)
        if code not in (None, _STRING):
            return to_tensor(array, 0)
    raise InvalidArgument(f"the buffer of '{name}' must be a writable, contiguous array of numbers")


def from_buffer(name: str, output: Datum, array: Array) -> Array:
    """The part of the array that holds the output."""
    assert isinstance(output, _native.Tensor)
    dtype = _dtype_of(output.dtype)
    if array.dtype != dtype:
        raise InvalidArgument(f"the output '{name}' is {dtype}, and its buffer is {array.dtype}")
    return array.reshape(-1)[: math.prod(output.shape)].reshape(output.shape)


def to_array(tensor: _native.Tensor) -> Array:
    code, shape = tensor.dtype, tensor.shape
    if code == _STRING:
        return np.array(tensor.strings(), dtype=object).reshape(shape)
    return np.ndarray(shape, _dtype_of(code), tensor)  # type: ignore[arg-type]  # it is a buffer


def to_read_only_array(tensor: _native.Tensor) -> Array | None:
    """It shares the elements. None if NumPy has no such type."""
    dtype = element_type(tensor.dtype)
    if not isinstance(dtype, np.dtype):
        return None
    if tensor.dtype == _STRING:
        return to_array(tensor)
    return np.ndarray(tensor.shape, dtype, _native.Elements(tensor))  # type: ignore[arg-type]


def _from_map(native: _native.Map) -> dict[Any, Any] | list[dict[Any, Any]]:
    keys, values = to_array(native.keys).tolist(), to_array(native.values)
    if values.ndim == 1:
        return dict(zip(keys, values.tolist(), strict=True))
    return [dict(zip(keys, row, strict=True)) for row in values.tolist()]


def from_datum(datum: Datum) -> object:
    if isinstance(datum, _native.Map):
        return _from_map(datum)
    if isinstance(datum, list):
        return [to_array(item) for item in datum]
    return None if datum is None else to_array(datum)
