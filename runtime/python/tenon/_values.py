"""onnxruntime's wrapper of a value, here around the array, list or dict that `run` deals in."""

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
import numpy.typing as npt

from . import _native
from ._arrays import Array, element_type, element_type_code
from ._errors import InvalidArgument, Unsupported
from ._providers import require_cpu

# A NumPy type, or a number of ONNX's TensorProto.DataType.
AnyElementType = npt.DTypeLike | int


def numeric_dtype(given: AnyElementType) -> np.dtype[Any]:
    code = given if isinstance(given, int) else element_type_code(given)
    dtype = element_type(code) if code > 0 else None
    if not isinstance(dtype, np.dtype) or dtype.hasobject:
        raise Unsupported(f"memory cannot be laid out for elements of the type {dtype or given}")
    return dtype


def sizes_of(shape: Sequence[int]) -> tuple[int, ...]:
    sizes = tuple(map(operator.index, shape))
    if any(size < 0 for size in sizes):
        raise InvalidArgument(f"the shape {list(sizes)} has a negative size")
    return sizes


class OrtValue:
    """A tensor, a sequence, a map or an absent optional. The static methods make one."""

    def __init__(self, data: object, type_name: str = "unknown") -> None:
        self._data = data
        self._type_name = type_name

    @staticmethod
    def ortvalue_from_numpy(
        array: Array, /, device_type: str = "cpu", device_id: int = 0, vendor_id: int = -1
    ) -> "OrtValue":
        """It shares the array's memory if that is contiguous."""
        require_cpu(device_type)
        if not isinstance(array, np.ndarray):
            raise TypeError(f"an OrtValue is made from an array, not a {type(array).__name__}")
        element_type_code(array.dtype)
        dtype = array.dtype if array.dtype.isnative else array.dtype.newbyteorder()
        return OrtValue(np.require(array, dtype, ["C", "A", "E"]))

    @staticmethod
    def ortvalue_from_numpy_with_onnx_type(data: Array, /, onnx_element_type: int) -> "OrtValue":
        """Reads the array's bits as another type of the same width."""
        dtype = numeric_dtype(onnx_element_type)
        array = OrtValue.ortvalue_from_numpy(data).numpy()
        if dtype.itemsize != array.itemsize:
            raise InvalidArgument(f"{array.dtype} and {dtype} are not equally wide")
        return OrtValue(array.view(dtype))

    @staticmethod
    def ortvalue_from_shape_and_type(
        shape: Sequence[int],
        element_type: AnyElementType,
        device_type: str = "cpu",
        device_id: int = 0,
        vendor_id: int = -1,
    ) -> "OrtValue":
        require_cpu(device_type)
        return OrtValue(np.zeros(sizes_of(shape), numeric_dtype(element_type)))

    @staticmethod
    def from_dlpack(data: Any, /) -> "OrtValue":
        """From an object with `__dlpack__`, such as a PyTorch tensor."""
        return OrtValue.ortvalue_from_numpy(np.from_dlpack(data))

    def numpy(self) -> Array:
        """The tensor itself, not a copy."""
        if not isinstance(self._data, np.ndarray):
            held = self.data_type() if self.has_value() else "nothing"
            raise InvalidArgument(f"the OrtValue holds {held}, which is not a tensor")
        return self._data

    def __array__(self, dtype: npt.DTypeLike | None = None, copy: bool | None = None) -> Array:
        array = np.asarray(self.numpy(), dtype)
        if copy is False and array is not self._data:
            raise InvalidArgument(f"the OrtValue cannot be read as {array.dtype} without a copy")
        return array.copy() if copy else array

    def __dlpack__(self, **arguments: Any) -> Any:
        return self.numpy().__dlpack__(**arguments)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self.numpy().__dlpack_device__()

    def update_inplace(self, data: "Array | OrtValue") -> None:
        """Copies as many elements of the same type into the tensor."""
        target, source = self.numpy(), np.asarray(data)
        if (source.dtype, source.size) != (target.dtype, target.size):
            raise InvalidArgument(
                f"the OrtValue has {target.size} elements of {target.dtype}, and the new data has "
                f"{source.size} of {source.dtype}"
            )
        target[...] = source.reshape(target.shape)

    def shape(self) -> list[int]:
        return list(self.numpy().shape)

    def data_type(self) -> str:
        """As in "tensor(float)"."""
        if self.is_tensor():
            return f"tensor({_native.dtype_name(self.element_type())})"
        return self._type_name

    def element_type(self) -> int:
        """As a number of ONNX's TensorProto.DataType."""
        return element_type_code(self.numpy().dtype)

    def data_ptr(self) -> int:
        return self.numpy().ctypes.data

    def tensor_size_in_bytes(self) -> int:
        return self.numpy().nbytes

    def device_name(self) -> str:
        return "cpu"

    def has_value(self) -> bool:
        return self._data is not None

    def is_tensor(self) -> bool:
        return isinstance(self._data, np.ndarray)

    def is_tensor_sequence(self) -> bool:
        return isinstance(self._data, list) and not any(isinstance(x, dict) for x in self._data)

    def is_sparse_tensor(self) -> bool:
        return False


def unwrapped(value: object) -> object:
    return value._data if isinstance(value, OrtValue) else value
