"""The attributes of a node, as Python's numbers, strings, lists and arrays."""

import numbers
from collections.abc import Mapping
from typing import Any

import numpy as np

from . import _native
from ._arrays import element_type_code, to_read_only_array, to_tensor


class Attributes(dict[str, Any]):
    """Those that a node has. `attributes[name]` also gives ONNX's default for one that it lacks."""

    __slots__ = ("_op",)

    def __init__(self, op: _native.Op) -> None:
        super().__init__((name, _from_native(value)) for name, value in op.attributes())
        self._op = op

    def __missing__(self, name: str) -> Any:
        value = self._op.get_or_default(name)
        if value is None:
            raise KeyError(name)
        return _from_native(value)


def _from_native(value: object) -> object:
    if isinstance(value, bytes):
        return value.decode(errors="surrogateescape")
    if isinstance(value, _native.Tensor):
        return to_read_only_array(value)
    if isinstance(value, list) and value and isinstance(value[0], bytes):
        return [_from_native(item) for item in value]
    return value


def _scalar(name: str, value: object) -> int | float | bytes:
    if isinstance(value, numbers.Integral | np.bool_):
        if not -(2**63) <= int(value) < 2**63:
            raise OverflowError(f"the attribute '{name}' cannot hold {value}")
        return int(value)
    if isinstance(value, numbers.Real):
        return float(value)
    if isinstance(value, str | bytes):
        return value.encode(errors="surrogateescape") if isinstance(value, str) else value
    if isinstance(value, np.dtype | type):
        return element_type_code(value)
    raise TypeError(f"the attribute '{name}' cannot hold {value!r}")


def _to_native(name: str, value: object) -> object:
    if isinstance(value, np.ndarray):
        return to_tensor(value, 0)
    if not isinstance(value, list | tuple | range):
        return _scalar(name, value)
    items = [_scalar(name, item) for item in value]
    kinds = set(map(type, items))
    if kinds == {int, float}:
        return [float(item) for item in items]
    if len(kinds) > 1:
        raise TypeError(f"the attribute '{name}' mixes strings and numbers")
    return items


def native_attributes(attributes: Mapping[str, object]) -> list[tuple[str, object]]:
    """One that is None is left out."""
    return [(k, _to_native(k, v)) for k, v in attributes.items() if v is not None]
