"""The names that tenon supplies, for each of onnxruntime's modules."""

from .. import _descriptions, _errors, _io_binding, _native, _providers, _session_options, _values
from .session import InferenceSession

# Programs gate features on the version. This is the one that the stand-in was compared with.
VERSION = "1.32.0"


def get_build_info() -> str:
    return f"tenon {_native.version()}, standing in for onnxruntime"


def disable_telemetry_events() -> None:
    """tenon has no telemetry."""


def enable_telemetry_events() -> None:
    """tenon has no telemetry."""


def preload_dlls(*libraries: object, **which: object) -> None:
    """tenon uses none of CUDA's libraries."""


def set_default_logger_verbosity(verbosity: int) -> None:
    """tenon's messages have only a severity."""


def _by_name(*items: object) -> dict[str, object]:
    return {item.__name__: item for item in items}  # type: ignore[attr-defined]


PUBLIC = _by_name(
    InferenceSession,
    _descriptions.ModelMetadata,
    _descriptions.NodeArg,
    _io_binding.IOBinding,
    _providers.get_all_providers,
    _providers.get_available_providers,
    _providers.get_device,
    _session_options.ExecutionMode,
    _session_options.ExecutionOrder,
    _session_options.GraphOptimizationLevel,
    _session_options.RunOptions,
    _session_options.SessionOptions,
    _session_options.set_default_logger_severity,
    _values.OrtValue,
    disable_telemetry_events,
    enable_telemetry_events,
    get_build_info,
    preload_dlls,
    set_default_logger_verbosity,
)

# Failures that tenon cannot have, and that programs name in their handlers.
_NEVER_RAISED = (
    "DeviceReset",
    "EPFail",
    "EngineError",
    "ModelLoadCanceled",
    "ModelLoaded",
    "ModelRequiresCompilation",
    "NoModel",
    "NotFound",
)

EXCEPTIONS: dict[str, object] = {
    # onnxruntime uses these two for failures of every kind.
    "Fail": _errors.Error,
    "RuntimeException": _errors.Error,
    "NotImplemented": _errors.Unsupported,
    **_by_name(
        _errors.InvalidArgument, _errors.InvalidGraph, _errors.InvalidProtobuf, _errors.NoSuchFile
    ),
    **{name: type(name, (_errors.Error,), {"__module__": __name__}) for name in _NEVER_RAISED},
}

NATIVE_MODULE = "onnxruntime.capi.onnxruntime_pybind11_state"
WRAPPER_MODULE = "onnxruntime.capi.onnxruntime_inference_collection"

CAPI_MODULES = {
    NATIVE_MODULE: PUBLIC | EXCEPTIONS,
    "onnxruntime.capi._pybind_state": PUBLIC | EXCEPTIONS,
    WRAPPER_MODULE: PUBLIC | {"Session": InferenceSession},
}
