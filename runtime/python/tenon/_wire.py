"""Reads and edits the little of an encoded model that sessions need, without the package onnx."""

import contextlib
import mmap
import os
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from . import _native
from ._arrays import Array, element_type_code
from ._errors import InvalidArgument

Encoded = bytes | mmap.mmap
Shape = list[int | str | None]

# Wire types, and the numbers of fields in onnx.proto.
_VARINT, _FIXED64, _BYTES, _FIXED32 = 0, 1, 2, 5
_MODEL_GRAPH = 7
_GRAPH_INITIALIZER, _GRAPH_INPUT, _GRAPH_OUTPUT = 5, 11, 12
_VALUE_NAME, _VALUE_TYPE = 1, 2
_TYPE_TENSOR, _TENSOR_TYPE_SHAPE, _SHAPE_DIM = 1, 2, 1
_DIM_VALUE, _DIM_PARAM = 1, 2
_TENSOR_DIMS, _TENSOR_DATA_TYPE, _TENSOR_NAME, _TENSOR_RAW_DATA = 1, 2, 8, 9


class NotAModel(Exception):
    """The bytes are not a ModelProto in the binary format."""


class _Field(NamedTuple):
    number: int
    wire_type: int
    value: int  # of a varint
    tag_start: int
    start: int
    end: int


def _varint(data: Encoded, at: int, end: int) -> tuple[int, int]:
    value = 0
    for i in range(at, min(end, at + 10)):
        value |= (data[i] & 0x7F) << 7 * (i - at)
        if data[i] < 0x80:
            return value, i + 1
    raise NotAModel


def _fields(data: Encoded, message: _Field | None = None) -> Iterator[_Field]:
    at, end = (message.start, message.end) if message else (0, len(data))
    while at < end:
        tag, start = _varint(data, at, end)
        number, wire_type, value = tag >> 3, tag & 7, 0
        if wire_type == _VARINT:
            value, stop = _varint(data, start, end)
        elif wire_type == _BYTES:
            length, start = _varint(data, start, end)
            stop = start + length
        elif wire_type in (_FIXED64, _FIXED32):
            stop = start + (8 if wire_type == _FIXED64 else 4)
        else:
            raise NotAModel
        if number == 0 or stop > end:
            raise NotAModel
        yield _Field(number, wire_type, value, at, start, stop)
        at = stop


def _find(data: Encoded, message: _Field | None, *numbers: int) -> list[_Field]:
    """The fields at the end of a path of numbers."""
    found = [field for field in _fields(data, message) if field.number == numbers[0]]
    if len(numbers) == 1:
        return found
    return [inner for field in found for inner in _find(data, field, *numbers[1:])]


def _text(data: Encoded, message: _Field, number: int) -> str:
    found = _find(data, message, number)
    return data[found[-1].start : found[-1].end].decode(errors="backslashreplace") if found else ""


def _graphs(data: Encoded) -> list[_Field]:
    graphs = _find(data, None, _MODEL_GRAPH)
    if not graphs:
        raise NotAModel
    return graphs


def _shape(data: Encoded, value: _Field) -> Shape | None:
    shapes = _find(data, value, _VALUE_TYPE, _TYPE_TENSOR, _TENSOR_TYPE_SHAPE)
    if not shapes:
        return None
    dims: Shape = []
    for dim in _find(data, shapes[-1], _SHAPE_DIM):
        sizes = [size.value for size in _find(data, dim, _DIM_VALUE) if size.value < 1 << 63]
        dims.append(sizes[-1] if sizes else _text(data, dim, _DIM_PARAM) or None)
    return dims


@contextlib.contextmanager
def _opened(source: str | bytes) -> Iterator[Encoded]:
    if isinstance(source, bytes):
        yield source
        return
    # A pipe can be read only once.
    if not os.path.isfile(source):
        raise NotAModel
    try:
        with open(source, "rb") as file:
            mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    except (OSError, ValueError):
        raise NotAModel from None
    with mapped:
        yield mapped


class Interface(NamedTuple):
    """The shapes that a model declares. Those of unknown rank are left out."""

    inputs: dict[str, Shape]
    outputs: dict[str, Shape]


def read_interface(source: str | bytes) -> Interface | None:
    """Of a path or of bytes. None unless that is a model in the binary format."""
    interface = Interface({}, {})
    shapes = {_GRAPH_INPUT: interface.inputs, _GRAPH_OUTPUT: interface.outputs}
    try:
        with _opened(source) as data:
            for field in (field for graph in _graphs(data) for field in _fields(data, graph)):
                if field.number in shapes and (shape := _shape(data, field)) is not None:
                    shapes[field.number][_text(data, field, _VALUE_NAME)] = shape
    except NotAModel:
        return None
    return interface


def _encode_varint(value: int) -> bytes:
    groups = [value >> shift & 0x7F for shift in range(0, max(value.bit_length(), 1), 7)]
    return bytes([*(group | 0x80 for group in groups[:-1]), groups[-1]])


def _encode(number: int, value: int | bytes) -> bytes:
    if isinstance(value, int):
        return _encode_varint(number << 3 | _VARINT) + _encode_varint(value)
    return _encode_varint(number << 3 | _BYTES) + _encode_varint(len(value)) + value


def _dims(data: Encoded, tensor: _Field) -> list[int]:
    dims = []
    # The bytes of one varint read as a packed list of one.
    for field in _find(data, tensor, _TENSOR_DIMS):
        at = field.start
        while at < field.end:
            size, at = _varint(data, at, field.end)
            dims.append(size)
    return dims


def _replacement(data: Encoded, tensor: _Field, name: str, array: Array) -> bytes:
    codes = [field.value for field in _find(data, tensor, _TENSOR_DATA_TYPE)] or [0]
    old = f"{_native.dtype_name(codes[-1])}{_dims(data, tensor)}"
    new = f"{_native.dtype_name(element_type_code(array.dtype))}{list(array.shape)}"
    if old != new:
        raise InvalidArgument(f"the initializer '{name}' is {old}, and its new value is {new}")
    parts = [_encode(_TENSOR_DIMS, size) for size in array.shape]
    parts += [_encode(_TENSOR_DATA_TYPE, codes[-1]), _encode(_TENSOR_NAME, name.encode())]
    return _encode(tensor.number, b"".join([*parts, _encode(_TENSOR_RAW_DATA, array.tobytes())]))


def replace_initializers(model: bytes, arrays: Mapping[str, Array]) -> bytes:
    """Gives initializers of the main graph other elements. Raises NotAModel."""
    missing = dict(arrays)
    parts = []
    for field in (field for graph in _graphs(model) for field in _fields(model, graph)):
        name = _text(model, field, _TENSOR_NAME) if field.number == _GRAPH_INITIALIZER else None
        if name in missing:
            parts.append(_replacement(model, field, name, missing.pop(name)))
        else:
            parts.append(model[field.tag_start : field.end])
    for name in missing:
        raise InvalidArgument(f"the model's main graph has no initializer '{name}'")
    rest = [model[f.tag_start : f.end] for f in _fields(model) if f.number != _MODEL_GRAPH]
    return b"".join([*rest, _encode(_MODEL_GRAPH, b"".join(parts))])
