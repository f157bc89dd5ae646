"""The options of a session and of a run, in onnxruntime's spellings."""

import enum
import logging
import operator
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NoReturn, get_args

from . import _config_entries, _native
from ._arrays import Array
from ._errors import InvalidArgument, Unsupported, logger
from ._operators import Operator
from ._options import Check, Level, NativeOptions, Options, Path, native_options
from ._reports import Profile
from ._transformers import Transformer
from ._values import OrtValue, numeric_dtype

_ERROR_SEVERITY = 3


class GraphOptimizationLevel(enum.IntEnum):
    ORT_DISABLE_ALL = 0
    ORT_ENABLE_BASIC = 1
    ORT_ENABLE_EXTENDED = 2
    ORT_ENABLE_LAYOUT = 3
    ORT_ENABLE_ALL = 99


class ExecutionMode(enum.IntEnum):
    ORT_SEQUENTIAL = 0
    ORT_PARALLEL = 1


class ExecutionOrder(enum.IntEnum):
    DEFAULT = 0
    PRIORITY_BASED = 1
    MEMORY_EFFICIENT = 2


class _NoSuchEntry(InvalidArgument, KeyError):
    """A RuntimeError, as in onnxruntime, and the error of a failed look-up."""


def _entry(entries: dict[str, str], key: str) -> str:
    if key not in entries:
        raise _NoSuchEntry(f"there is no config entry {key}")
    return entries[key]


@dataclass(slots=True, kw_only=True)
class SessionOptions:
    graph_optimization_level: GraphOptimizationLevel = GraphOptimizationLevel.ORT_ENABLE_ALL
    optimized_model_filepath: Path = ""
    intra_op_num_threads: int = 0
    enable_profiling: bool = False
    profile_file_prefix: Path = "onnxruntime_profile_"
    log_severity_level: int = -1  # from 3 on, the session logs nothing

    # These are tenon's own, and mean what the arguments of `optimize` do.
    check: Check = "touched"
    fail_on_violation: bool = False
    input_shapes: dict[str, Sequence[int | str | None]] = field(default_factory=dict)
    dims: dict[str, int] = field(default_factory=dict)
    values: dict[str, object] = field(default_factory=dict)
    assume: list[str] = field(default_factory=list)
    freeze_initializers: bool = False
    repro: Path = ""
    check_shapes: bool = False
    transformers: list[Transformer] = field(default_factory=list)
    operators: list[Operator] = field(default_factory=list)
    plugins: list[Path] = field(default_factory=list)

    # These tune onnxruntime, and have no effect here.
    inter_op_num_threads: int = 0
    execution_mode: ExecutionMode = ExecutionMode.ORT_SEQUENTIAL
    execution_order: ExecutionOrder = ExecutionOrder.DEFAULT
    enable_cpu_mem_arena: bool = True
    enable_mem_pattern: bool = True
    enable_mem_reuse: bool = True
    use_deterministic_compute: bool = False
    use_per_session_threads: bool = True
    log_verbosity_level: int = 0
    logid: str = ""

    _entries: dict[str, str] = field(default_factory=dict, init=False, repr=False)
    _initializers: dict[str, Array] = field(
        default_factory=dict, init=False, repr=False, compare=False
    )

    def add_free_dimension_override_by_name(self, name: str, size: int) -> None:
        self.dims[name] = size

    def add_session_config_entry(self, key: str, value: str) -> None:
        _config_entries.vet(key, value)
        self._entries[key] = value

    def get_session_config_entry(self, key: str) -> str:
        return _entry(self._entries, key)

    def add_initializer(self, name: str, value: OrtValue) -> None:
        """Gives an initializer of the main graph other elements, of the same type and shape."""
        array = OrtValue.ortvalue_from_numpy(value.numpy()).numpy()
        numeric_dtype(array.dtype)
        self._initializers[name] = array

    def add_external_initializers(self, names: Sequence[str], values: Sequence[OrtValue]) -> None:
        """As `add_initializer`. The files that the model names for these are not read."""
        if len(names) != len(values):
            raise InvalidArgument(f"there are {len(names)} names for {len(values)} initializers")
        for name, value in zip(names, values, strict=True):
            self.add_initializer(name, value)

    def register_custom_ops_library(self, path: str) -> NoReturn:
        raise Unsupported(
            f"{path} is built for onnxruntime; tenon takes operators from `plugins` and `operators`"
        )

    def _to_native(self, disabled: Iterable[str], dims: dict[str, int]) -> NativeOptions:
        if os.fspath(self.optimized_model_filepath).endswith(".ort"):
            raise Unsupported(f"{self.optimized_model_filepath}: tenon cannot write the ORT format")
        level = GraphOptimizationLevel(int(self.graph_optimization_level))
        given = Options(
            level=get_args(Level)[min(level, GraphOptimizationLevel.ORT_ENABLE_LAYOUT)],
            check=self.check,
            fail_on_violation=self.fail_on_violation,
            disable=disabled,
            input_shapes=self.input_shapes,
            dims=dims,
            values=self.values,
            assume=self.assume,
            freeze_initializers=self.freeze_initializers,
            repro=self.repro,
            transformers=self.transformers,
            operators=self.operators,
            plugins=self.plugins,
        )
        options = native_options(given, quiet=self.log_severity_level >= _ERROR_SEVERITY)
        options.check_shapes(bool(self.check_shapes))
        options.set_threads(operator.index(self.intra_op_num_threads))
        options.save_optimized_model(self.optimized_model_filepath)
        return options


class RunOptions:
    """Setting `terminate`, from any thread, ends the runs that were given these options."""

    __slots__ = (
        "_entries",
        "_stop",
        "log_severity_level",
        "log_verbosity_level",
        "logid",
        "only_execute_path_to_fetches",
        "profile",
    )

    def __init__(self) -> None:
        self._stop = _native.Stop()
        self._entries: dict[str, str] = {}
        self.profile: Profile | None = None
        # These have no effect.
        self.log_severity_level = -1
        self.log_verbosity_level = 0
        self.logid = ""
        self.only_execute_path_to_fetches = False

    @property
    def terminate(self) -> bool:
        return self._stop.requested

    @terminate.setter
    def terminate(self, value: bool) -> None:
        if value:
            self._stop.request()
        elif self._stop.requested:
            self._stop = _native.Stop()

    def add_run_config_entry(self, key: str, value: str) -> None:
        _config_entries.vet(key, value)
        self._entries[key] = value

    def get_run_config_entry(self, key: str) -> str:
        return _entry(self._entries, key)


def set_default_logger_severity(severity: int) -> None:
    """Sets the level of the logger "tenon", from 0 for everything to 4 for fatal errors."""
    logger.setLevel(logging.DEBUG + severity * (logging.INFO - logging.DEBUG))
