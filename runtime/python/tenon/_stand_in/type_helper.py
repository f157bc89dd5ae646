"""All that optimum needs from `onnxruntime.transformers` to run a model."""

import importlib
from typing import Any

import numpy as np

from .._arrays import dtype_named
from .._errors import InvalidArgument


class TypeHelper:
    """Translates a type such as "tensor(float)"."""

    @staticmethod
    def ort_type_to_numpy_type(ort_type: str) -> type[np.generic]:
        dtype = dtype_named(ort_type.removeprefix("tensor(").removesuffix(")"))
        if dtype is None:
            raise InvalidArgument(f"{ort_type} is not a tensor of numbers")
        scalar: type[np.generic] = dtype.type
        return scalar

    @staticmethod
    def ort_type_to_torch_type(ort_type: str) -> Any:
        name = np.dtype(TypeHelper.ort_type_to_numpy_type(ort_type)).name
        return getattr(importlib.import_module("torch"), name)
