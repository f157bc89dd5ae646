"""Sources of models and their options, in onnxruntime's spellings where it has any."""

import enum
import logging
import operator
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, Protocol, get_args

from . import _native
from ._errors import InvalidArgument, logger

CPU_PROVIDER = "CPUExecutionProvider"

Level = Literal["disabled", "basic", "extended", "all"]
Check = Literal["off", "touched", "full", "numeric"]
Shapes = Mapping[str, Sequence[int | str | None]]
Path = str | os.PathLike[str]


class Serializable(Protocol):
    """An onnx.ModelProto, or a tenon.Model."""

    def SerializeToString(self) -> bytes: ...


Source = Path | bytes | bytearray | memoryview | Serializable


def native_source(model: Source) -> str | bytes:
    """A path, or else the model's bytes."""
    if isinstance(model, str | os.PathLike):
        return os.fsdecode(model)
    if isinstance(model, bytes | bytearray | memoryview):
        return bytes(model)
    if hasattr(model, "SerializeToString"):
        return model.SerializeToString()
    raise TypeError(f"a model is a path, bytes or an onnx.ModelProto, not {type(model).__name__}")


def _number_of(choice: str, choices: tuple[str, ...], what: str) -> int:
    if choice not in choices:
        raise InvalidArgument(f"{what} is one of {', '.join(choices)}, not {choice!r}")
    return choices.index(choice)


def _listed(names: Iterable[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def native_options(
    *,
    level: Level = "all",
    check: Check = "touched",
    fail_on_violation: bool = False,
    disable: Iterable[str] = (),
    passes: Iterable[str] = (),
    input_shapes: Shapes | None = None,
    dims: Mapping[str, int] | None = None,
    assume: Iterable[str] = (),
    freeze_initializers: bool = False,
) -> _native.Options:
    options = _native.Options()
    options.set_level(_number_of(level, get_args(Level), "the level"))
    options.set_check(_number_of(check, get_args(Check), "the check"))
    options.fail_on_violation(bool(fail_on_violation))
    options.freeze_initializers(bool(freeze_initializers))
    options.run_only(_listed(passes))
    for name in _listed(disable):
        options.disable(name)
    for name, shape in (input_shapes or {}).items():
        plain = [d if d is None or isinstance(d, str) else operator.index(d) for d in shape]
        options.set_input_shape(name, plain)
    for name, size in (dims or {}).items():
        options.set_dim(name, operator.index(size))
    for condition in _listed(assume):
        options.assume(condition)
    return options


class GraphOptimizationLevel(enum.IntEnum):
    ORT_DISABLE_ALL = 0
    ORT_ENABLE_BASIC = 1
    ORT_ENABLE_EXTENDED = 2
    ORT_ENABLE_LAYOUT = 3
    ORT_ENABLE_ALL = 99


class ExecutionMode(enum.IntEnum):
    ORT_SEQUENTIAL = 0
    ORT_PARALLEL = 1


@dataclass(slots=True, kw_only=True)
class SessionOptions:
    graph_optimization_level: GraphOptimizationLevel = GraphOptimizationLevel.ORT_ENABLE_ALL
    optimized_model_filepath: Path = ""
    intra_op_num_threads: int = 0

    # These are tenon's own, and mean what the arguments of `optimize` do.
    check: Check = "touched"
    fail_on_violation: bool = False
    input_shapes: dict[str, Sequence[int | str | None]] = field(default_factory=dict)
    dims: dict[str, int] = field(default_factory=dict)
    assume: list[str] = field(default_factory=list)
    freeze_initializers: bool = False

    # These tune onnxruntime, and have no effect here.
    inter_op_num_threads: int = 0
    execution_mode: ExecutionMode = ExecutionMode.ORT_SEQUENTIAL
    enable_cpu_mem_arena: bool = True
    enable_mem_pattern: bool = True
    enable_mem_reuse: bool = True
    use_deterministic_compute: bool = False
    log_severity_level: int = -1
    log_verbosity_level: int = 0
    logid: str = ""
    _entries: dict[str, str] = field(default_factory=dict, init=False, repr=False)

    def add_free_dimension_override_by_name(self, name: str, size: int) -> None:
        self.dims[name] = size

    def add_session_config_entry(self, key: str, value: str) -> None:
        """Keeps the entry, which has no effect."""
        self._entries[key] = value

    def get_session_config_entry(self, key: str) -> str:
        return self._entries[key]

    def _to_native(self, disabled: Iterable[str]) -> _native.Options:
        level = GraphOptimizationLevel(self.graph_optimization_level)
        options = native_options(
            level=get_args(Level)[min(level, GraphOptimizationLevel.ORT_ENABLE_LAYOUT)],
            check=self.check,
            fail_on_violation=self.fail_on_violation,
            disable=disabled,
            input_shapes=self.input_shapes,
            dims=self.dims,
            assume=self.assume,
            freeze_initializers=self.freeze_initializers,
        )
        options.set_threads(operator.index(self.intra_op_num_threads))
        options.save_optimized_model(self.optimized_model_filepath)
        return options


class RunOptions:
    """Setting `terminate`, from any thread, ends the runs that were given these options."""

    __slots__ = ("_stop", "log_severity_level", "log_verbosity_level", "logid")

    def __init__(self) -> None:
        self._stop = _native.Stop()
        # These have no effect.
        self.log_severity_level = -1
        self.log_verbosity_level = 0
        self.logid = ""

    @property
    def terminate(self) -> bool:
        return self._stop.requested

    @terminate.setter
    def terminate(self, value: bool) -> None:
        if value:
            self._stop.request()
        elif self._stop.requested:
            self._stop = _native.Stop()


def get_available_providers() -> list[str]:
    return [CPU_PROVIDER]


def get_all_providers() -> list[str]:
    return [CPU_PROVIDER]


def get_device() -> str:
    return "CPU"


def set_default_logger_severity(severity: int) -> None:
    """Sets the level of the logger "tenon", from 0 for everything to 4 for fatal errors."""
    logger.setLevel(logging.DEBUG + severity * (logging.INFO - logging.DEBUG))
