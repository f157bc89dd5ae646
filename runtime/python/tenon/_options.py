"""Sources of models, and the options that mean what the command's do."""

import logging
import operator
import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, Protocol, TypedDict, TypeVar, get_args

from . import _native
from ._arrays import to_datum, to_tensor
from ._errors import InvalidArgument, logger
from ._operators import Operator
from ._plugins import Extension, add_extensions, load_plugin
from ._transformers import Transformer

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

    def __init__(self, given: Options, quiet: bool = False) -> None:
        super().__init__(not quiet and logger.isEnabledFor(logging.INFO), not quiet)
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


def native_options(given: Options, quiet: bool = False) -> NativeOptions:
    for name in given.keys() - Options.__annotations__.keys():
        raise TypeError(f"there is no option {name!r}")
    options = NativeOptions(given, quiet)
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
