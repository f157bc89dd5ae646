"""An ONNX runtime whose graph optimizer checks its own work.

`optimize`, `infer_shapes`, `info`, `explain`, `diff`, `simplify` and `slim` work on whole models.
`InferenceSession` runs one, and is spelled as in onnxruntime. After `replace_onnxruntime`, programs
that import onnxruntime get it.
`transformer`, `rule` and `operator` extend both, and `testing` tests what they make.
"""

from . import _exit, _native, testing
from ._descriptions import ModelMetadata, NodeArg
from ._dims import Dim, maximum, minimum, surely
from ._errors import (
    Cancelled,
    Error,
    InvalidArgument,
    InvalidGraph,
    InvalidProtobuf,
    NoSuchFile,
    Unsupported,
    ViolationError,
)
from ._graph import Fact, Graph, Node, Value
from ._io_binding import IOBinding
from ._model import Model, diff, explain, infer_shapes, info, optimize
from ._operators import Operator, RuleContext, operator
from ._patterns import Match, Pattern, op
from ._providers import get_all_providers, get_available_providers, get_device
from ._reports import Difference, ModelInfo, PipelineReport, Profile, Violation
from ._rewriter import Outcome, Rewriter, decline
from ._session import InferenceSession
from ._session_options import (
    ExecutionMode,
    ExecutionOrder,
    GraphOptimizationLevel,
    RunOptions,
    SessionOptions,
    set_default_logger_severity,
)
from ._simplifiers.onnxsim import simplify
from ._simplifiers.onnxslim import slim
from ._stand_in.install import replace_onnxruntime
from ._transformers import Transformer, rule, transformer
from ._values import OrtValue

__version__ = _native.version()

_exit.register()

__all__ = [
    "Cancelled",
    "Difference",
    "Dim",
    "Error",
    "ExecutionMode",
    "ExecutionOrder",
    "Fact",
    "Graph",
    "GraphOptimizationLevel",
    "IOBinding",
    "InferenceSession",
    "InvalidArgument",
    "InvalidGraph",
    "InvalidProtobuf",
    "Match",
    "Model",
    "ModelInfo",
    "ModelMetadata",
    "NoSuchFile",
    "Node",
    "NodeArg",
    "Operator",
    "OrtValue",
    "Outcome",
    "Pattern",
    "PipelineReport",
    "Profile",
    "Rewriter",
    "RuleContext",
    "RunOptions",
    "SessionOptions",
    "Transformer",
    "Unsupported",
    "Value",
    "Violation",
    "ViolationError",
    "decline",
    "diff",
    "explain",
    "get_all_providers",
    "get_available_providers",
    "get_device",
    "infer_shapes",
    "info",
    "maximum",
    "minimum",
    "op",
    "operator",
    "optimize",
    "replace_onnxruntime",
    "rule",
    "set_default_logger_severity",
    "simplify",
    "slim",
    "surely",
    "testing",
    "transformer",
]
