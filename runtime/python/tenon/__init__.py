"""An ONNX runtime whose graph optimizer checks its own work.

`optimize`, `infer_shapes`, `info`, `explain`, `diff` and `simplify` work on whole models.
`InferenceSession` runs one, and is spelled as in onnxruntime.
`transformer`, `rule` and `operator` extend both, and `testing` tests what they make.
"""

from . import _native, testing
from ._descriptions import ModelMetadata, NodeArg
from ._dims import Dim, maximum, minimum, surely
from ._errors import Cancelled, Error, InvalidArgument, Unsupported, ViolationError
from ._graph import Fact, Graph, Node, Value
from ._model import Model, diff, explain, infer_shapes, info, optimize, simplify
from ._operators import Operator, RuleContext, operator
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
from ._patterns import Match, Pattern, op
from ._reports import Difference, ModelInfo, PipelineReport, Profile, Violation
from ._rewriter import Outcome, Rewriter, decline
from ._session import InferenceSession
from ._transformers import Transformer, rule, transformer

__version__ = _native.version()

__all__ = [
    "Cancelled",
    "Difference",
    "Dim",
    "Error",
    "ExecutionMode",
    "Fact",
    "Graph",
    "GraphOptimizationLevel",
    "InferenceSession",
    "InvalidArgument",
    "Match",
    "Model",
    "ModelInfo",
    "ModelMetadata",
    "Node",
    "NodeArg",
    "Operator",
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
    "rule",
    "set_default_logger_severity",
    "simplify",
    "surely",
    "testing",
    "transformer",
]
