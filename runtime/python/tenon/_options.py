"""Sources of models and their options, in onnxruntime's spellings where it has any."""

import enum
import logging
import operator
import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, Protocol, TypedDict, TypeVar, get_args

from . import _native
from ._arrays import to_datum, to_tensor
from ._errors import InvalidArgument, logger
from ._operators import Operator
from ._plugins import Extension, add_extensions, load_plugin
from ._reports import Profile
from ._transformers import Transformer

CPU_PROVIDER = "CPUExecutionProvider"

T = TypeVar("T")
Level = Literal["disabled", "basic", "extended", "all"]
Check = Literal["off", "touched", "full", "numeric", "shapes"]
Precision = Literal["fp16", "fp32"]
Shapes = Mapping[str, Sequence[int | str | None]]
Path = str | os.PathLike[str]
Inputs = Mapping[str, object] | Path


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


class Options(TypedDict, total=False):
    """The keyword arguments of `optimize` and the like. They mean what the command's options do."""

    level: Level
    check: Check
    inputs: Inputs | Iterable[Inputs]
    fail_on_violation: bool
    disable: Iterable[str]
    passes: Iterable[str]
    input_shapes: Shapes | None
    dims: Mapping[str, int] | None
    assume: Iterable[str]
    signatures: Iterable[str]
    freeze_initializers: bool
    values: Mapping[str, object] | None
    opset: int
    standard_ops: bool
    precision: Precision | None
    cut_at: Iterable[str]
    outputs_only: Iterable[str]
    list_rewrites: bool
    stop_after: int
    repro: Path
    dump_after: str
    transformers: Iterable[Transformer]
    operators: Iterable[Operator]
    plugins: Iterable[Path]


class NativeOptions(_native.Options):
    """Whatever is made with these must keep them, since they keep the callbacks alive."""

    def __init__(self, given: Options) -> None:
        super().__init__(logger.isEnabledFor(logging.INFO))
        self._extensions: list[Extension] = [
            *_instances(given.get("transformers", ()), Transformer),
            *_instances(given.get("operators", ()), Operator),
        ]
        plugins = given.get("plugins", ())
        for path in [plugins] if isinstance(plugins, str | os.PathLike) else plugins:
            if os.fspath(path).endswith(".py"):
                self._extensions += load_plugin(path)
            else:
                self.load_plugin(path)
        add_extensions(self._extensions, self)


def _instances(items: Iterable[T], kind: type[T]) -> list[T]:
    listed = [items] if isinstance(items, kind) else list(items)
    word = kind.__name__.lower()
    for item in listed:
        if not isinstance(item, kind):
            raise TypeError(f"`{word}s` takes what tenon.{word} gives, and this is {item!r}")
    return listed


def native_options(given: Options) -> NativeOptions:
    for name in given.keys() - Options.__annotations__.keys():
        raise TypeError(f"there is no option {name!r}")
    options = NativeOptions(given)
    options.set_level(_number_of(given.get("level", "all"), get_args(Level), "the level"))
    options.set_check(_number_of(given.get("check", "touched"), get_args(Check), "the check"))
    options.fail_on_violation(bool(given.get("fail_on_violation")))
    options.freeze_initializers(bool(given.get("freeze_initializers")))
    options.run_only(_listed(given.get("passes", ())))
    options.set_opset(given.get("opset", 0))
    options.standard_ops(bool(given.get("standard_ops")))
    if (precision := given.get("precision")) is not None:
        options.set_precision(_number_of(precision, get_args(Precision), "the precision") == 0)
    options.cut_at(_listed(given.get("cut_at", ())))
    options.outputs_only(_listed(given.get("outputs_only", ())))
    options.list_rewrites(bool(given.get("list_rewrites")))
    options.stop_after(given.get("stop_after", sys.maxsize))
    options.write_reproducers(given.get("repro", ""))
    options.dump_after(given.get("dump_after", ""), "")
    sets = given.get("inputs", ())
    for inputs in [sets] if isinstance(sets, Mapping | str | os.PathLike) else sets:
        if isinstance(inputs, Mapping):
            options.check_on([(name, to_datum(name, data, None)) for name, data in inputs.items()])
        else:
            options.check_on_files(inputs)
    for name in _listed(given.get("disable", ())):
        options.disable(name)
    for name, shape in (given.get("input_shapes") or {}).items():
        plain = [d if d is None or isinstance(d, str) else operator.index(d) for d in shape]
        options.set_input_shape(name, plain)
    for name, value in (given.get("values") or {}).items():
        options.set_value(name, to_tensor(value, 0))
    for name, size in (given.get("dims") or {}).items():
        options.set_dim(name, operator.index(size))
    for condition in _listed(given.get("assume", ())):
        options.assume(condition)
    for signature in _listed(given.get("signatures", ())):
        options.add_signature(signature)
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

    def _to_native(self, disabled: Iterable[str]) -> NativeOptions:
        level = GraphOptimizationLevel(self.graph_optimization_level)
        given = Options(
            level=get_args(Level)[min(level, GraphOptimizationLevel.ORT_ENABLE_LAYOUT)],
            check=self.check,
            fail_on_violation=self.fail_on_violation,
            disable=disabled,
            input_shapes=self.input_shapes,
            dims=self.dims,
            values=self.values,
            assume=self.assume,
            freeze_initializers=self.freeze_initializers,
            repro=self.repro,
            transformers=self.transformers,
            operators=self.operators,
            plugins=self.plugins,
        )
        options = native_options(given)
        options.check_shapes(bool(self.check_shapes))
        options.set_threads(operator.index(self.intra_op_num_threads))
        options.save_optimized_model(self.optimized_model_filepath)
        return options


class RunOptions:
    """Setting `terminate`, from any thread, ends the runs that were given these options."""

    __slots__ = ("_stop", "log_severity_level", "log_verbosity_level", "logid", "profile")

    def __init__(self) -> None:
        self._stop = _native.Stop()
        self.profile: Profile | None = None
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
