"""Inputs and outputs that are tied to memory ahead of a run."""

import copy
import math
import operator
from collections.abc import Collection, Sequence
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

import numpy as np

from ._arrays import Array
from ._errors import InvalidArgument
from ._providers import require_cpu
from ._session_options import RunOptions
from ._values import AnyElementType, OrtValue, numeric_dtype, sizes_of

if TYPE_CHECKING:
    from ._session import InferenceSession


def _array_at(name: str, address: int, element_type: AnyElementType, shape: Sequence[int]) -> Array:
    dtype, sizes, address = numeric_dtype(element_type), sizes_of(shape), operator.index(address)
    length = math.prod(sizes) * dtype.itemsize
    if length == 0:
        return np.empty(sizes, dtype)
    if address <= 0:
        raise InvalidArgument(f"'{name}' has {length} bytes, and is bound to the address {address}")
    layout = {"version": 3, "data": (address, False), "shape": (length,), "typestr": "|u1"}
    return np.asarray(SimpleNamespace(__array_interface__=layout)).view(dtype).reshape(sizes)


def _require_among(names: Collection[str], name: str, kind: str) -> None:
    if name not in names:
        raise InvalidArgument(f"the model has no {kind} '{name}'; it has {', '.join(names)}")


def _require_ortvalue(name: str, value: OrtValue) -> OrtValue:
    if not isinstance(value, OrtValue):
        raise TypeError(f"'{name}' must be bound to an OrtValue, not a {type(value).__name__}")
    return value


class IOBinding:
    """For `run_with_iobinding`. Bound memory is read and written in place at each run.

    The caller keeps alive the memory that is bound by its address.
    """

    def __init__(self, session: "InferenceSession") -> None:
        self._session = session
        self._inputs: dict[str, object] = {}
        # An output with None gets new memory at each run.
        self._outputs: dict[str, OrtValue | None] = {}
        self._results: dict[str, OrtValue] = {}

    def bind_cpu_input(self, name: str, arr_on_cpu: Array) -> None:
        _require_among(self._session._input_types, name, "input")
        self._inputs[name] = arr_on_cpu

    def bind_input(
        self,
        name: str,
        device_type: str,
        device_id: int,
        element_type: AnyElementType,
        shape: Sequence[int],
        buffer_ptr: int,
    ) -> None:
        require_cpu(device_type)
        self.bind_cpu_input(name, _array_at(name, buffer_ptr, element_type, shape))

    def bind_ortvalue_input(self, name: str, ortvalue: OrtValue) -> None:
        _require_among(self._session._input_types, name, "input")
        self._inputs[name] = _require_ortvalue(name, ortvalue)

    def bind_output(
        self,
        name: str,
        device_type: str = "cpu",
        device_id: int = 0,
        element_type: AnyElementType | None = None,
        shape: Sequence[int] | None = None,
        buffer_ptr: int | None = None,
    ) -> None:
        """With no address, the session allocates the output."""
        require_cpu(device_type)
        if buffer_ptr is None:
            self._bind_output(name, None)
        elif element_type is None or shape is None:
            raise InvalidArgument(f"the address of '{name}' needs an element_type and a shape")
        else:
            self._bind_output(name, OrtValue(_array_at(name, buffer_ptr, element_type, shape)))

    def bind_ortvalue_output(self, name: str, ortvalue: OrtValue) -> None:
        self._bind_output(name, _require_ortvalue(name, ortvalue))

    def _bind_output(self, name: str, value: OrtValue | None) -> None:
        _require_among(self._session._output_types, name, "output")
        self._outputs[name] = value
        self._results.pop(name, None)

    def get_outputs(self) -> list[OrtValue]:
        """In the order of binding. One that the session allocates has no value before a run."""
        return [
            value or self._results.get(name, OrtValue(None))
            for name, value in self._outputs.items()
        ]

    def copy_outputs_to_cpu(self) -> list[Any]:
        return [copy.deepcopy(value._data) for value in self.get_outputs()]

    def clear_binding_inputs(self) -> None:
        self._inputs.clear()

    def clear_binding_outputs(self) -> None:
        self._outputs.clear()
        self._results.clear()

    def synchronize_inputs(self) -> None:
        """The CPU has nothing to wait for."""

    def synchronize_outputs(self) -> None:
        """The CPU has nothing to wait for."""

    def _run(self, session: "InferenceSession", options: RunOptions | None) -> None:
        if not self._outputs:
            raise InvalidArgument("no output is bound")
        names = list(self._outputs)
        buffers = {name: value.numpy() for name, value in self._outputs.items() if value}
        self._results.clear()
        outputs = session._prepare(names, self._inputs, options, buffers)()
        for name, output in zip(names, outputs, strict=True):
            if name not in buffers:
                self._results[name] = session._wrap(name, output)
            elif output.shape != buffers[name].shape:
                raise InvalidArgument(
                    f"the output '{name}' has the shape {list(output.shape)}, and is bound to "
                    f"memory of the shape {list(buffers[name].shape)}"
                )
