"""An ONNX runtime whose graph optimizer checks its own work.

`optimize`, `infer_shapes`, `explain` and `simplify` work on a model without running it.
`InferenceSession` runs one, and is spelled as in onnxruntime.
"""

from . import _native
from ._descriptions import ModelMetadata, NodeArg, Violation
from ._errors import Cancelled, Error, InvalidArgument, Unsupported, ViolationError
from ._model import Model, explain, infer_shapes, optimize, simplify
from ._options import (
    ExecutionMode,
    GraphOptimizationLevel,
    RunOptions,
    SessionOptions,
    get_all_providers,
    get_available_providers,
    get_device,
    set_default_logger_severity,
)
from ._session import InferenceSession

__version__ = _native.version()

__all__ = [
    "Cancelled",
    "Error",
    "ExecutionMode",
    "GraphOptimizationLevel",
    "InferenceSession",
    "InvalidArgument",
    "Model",
    "ModelMetadata",
    "NodeArg",
    "RunOptions",
    "SessionOptions",
    "Unsupported",
    "Violation",
    "ViolationError",
    "explain",
    "get_all_providers",
    "get_available_providers",
    "get_device",
    "infer_shapes",
    "optimize",
    "set_default_logger_severity",
    "simplify",
]
