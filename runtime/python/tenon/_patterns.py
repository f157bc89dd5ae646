"""Patterns that read like the arithmetic they match, and `op`, which spells operators in them."""

import copy
import functools
import numbers
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from . import _native
from ._attributes import Attributes, native_attributes
from ._graph import Node, Value
from ._rewriter import Rewriter


def _operator(
    function: Callable[[_native.Pattern, _native.Pattern], _native.Pattern], reflected: bool = False
) -> Any:
    def combine(self: "Pattern", other: object) -> "Pattern":
        a, b = (_pattern_of(other), self) if reflected else (self, _pattern_of(other))
        return Pattern._of(function(a._native, b._native), (a, b))

    return combine


class Pattern:
    """Any value, or as an attribute of an operator any setting.

    Larger patterns are written with `op`, arithmetic and numbers, and `a | b` is either. A pattern
    that appears twice stands for one value. A commutative operator matches in either order, and a
    product in any order and grouping.
    """

    __array_ufunc__ = None

    def __init__(self) -> None:
        self._native = _native.Pattern()
        self._parts: tuple[Pattern, ...] = ()
        self._is_compound = False
        self._attributes: dict[str, Pattern] = {}
        self._conditions: tuple[Callable[[Any], object], ...] = ()
        self._names: tuple[str, ...] = ()

    @staticmethod
    def _of(native: _native.Pattern, parts: Sequence["Pattern"]) -> "Pattern":
        pattern = Pattern()
        pattern._native, pattern._parts, pattern._is_compound = native, tuple(parts), True
        return pattern

    def _refined(self, native: _native.Pattern | None = None) -> "Pattern":
        refined = copy.copy(self)
        refined.__dict__.pop("_matcher", None)
        if native is not None or self._is_compound:
            refined._native = native or self._native.whole()
        return refined

    def where(self, condition: Callable[[Value], object]) -> "Pattern":
        """Only a value of which the condition holds."""
        refined = self._refined()
        refined._conditions += (condition,)
        return refined

    def named(self, name: str) -> "Pattern":
        """Lets a match, or a rule's functions, ask for its value by that name."""
        refined = self._refined()
        refined._names += (name,)
        return refined

    def shared(self) -> "Pattern":
        """Of an operator: it may have readers outside the match, and may lie in an outer graph."""
        return self._refined(self._native.shared())

    def or_omitted(self) -> "Pattern":
        """As an input of an operator: it may be omitted, and is then None."""
        return self._refined(self._native.or_omitted())

    @property
    def roots(self) -> list[str]:
        """The operators at which it can match, or none if it can at any."""
        return self._native.roots()

    def match(self, node: Node, when: Callable[["Match"], object] | None = None) -> "Match | None":
        """Matches the node's first output. If `when` refuses a match, the search goes on.

        Unless they are shared, the other nodes lie in its graph, and nothing else reads them.
        """
        return self._matcher.match(node, when)

    @functools.cached_property
    def _matcher(self) -> "_Matcher":
        return _Matcher(self)

    __add__, __radd__ = _operator(_native.Pattern.add), _operator(_native.Pattern.add, True)
    __sub__ = _operator(_native.Pattern.subtract)
    __rsub__ = _operator(_native.Pattern.subtract, reflected=True)
    __mul__ = _operator(_native.Pattern.multiply)
    __rmul__ = _operator(_native.Pattern.multiply, reflected=True)
    __truediv__ = _operator(_native.Pattern.divide)
    __rtruediv__ = _operator(_native.Pattern.divide, reflected=True)
    __or__, __ror__ = _operator(_native.Pattern.either), _operator(_native.Pattern.either, True)

    def __repr__(self) -> str:
        return "a pattern, which `op` gives unless an operand is a Value"

    def __matmul__(self, other: object) -> "Pattern":
        return _call("MatMul", (self, other), {})

    def __pow__(self, other: object) -> "Pattern":
        return _call("Pow", (self, other), {})

    def __neg__(self) -> "Pattern":
        return _call("Neg", (self,), {})


def _pattern_of(operand: object) -> Pattern:
    if isinstance(operand, Pattern):
        return operand
    if isinstance(operand, numbers.Real):
        return Pattern._of(_native.Pattern(float(operand)), ())
    if operand is None:
        return Pattern().or_omitted().where(lambda _: False)
    if not isinstance(operand, list | tuple | np.ndarray):
        raise TypeError(f"a pattern is made of patterns and constants, and this is {operand!r}")

    def is_equal(value: Value) -> bool:
        given = value.constant
        return given is not None and np.array_equal(given, np.asarray(operand, given.dtype))

    return Pattern().where(is_equal)


def _call(op: str, inputs: Sequence[object], attributes: Mapping[str, object]) -> Pattern:
    has_more = bool(inputs) and inputs[-1] is ...
    parts = [_pattern_of(operand) for operand in inputs[: len(inputs) - has_more]]
    variables = {k: v for k, v in attributes.items() if isinstance(v, Pattern)}
    fixed = native_attributes({k: v for k, v in attributes.items() if k not in variables})
    native = _native.Pattern.call(op, [part._native for part in parts], fixed)
    call = Pattern._of(native.with_more_inputs() if has_more else native, parts)
    call._attributes = variables
    return call


class Match:
    """What the parts of a pattern stand for, by the part or its name.

    That is a Value, or the setting of an attribute. It is None for an omitted input, and for an
    alternative that was not taken.
    """

    __slots__ = ("_found", "_places", "_rewriter")

    def __init__(
        self, found: list[Any], places: dict[int | str, list[int]], rewriter: Rewriter
    ) -> None:
        self._found = found
        self._places = places
        self._rewriter = rewriter

    def __getitem__(self, part: Pattern | str) -> Any:
        places = self._places.get(part if isinstance(part, str) else id(part._native))
        if places is None:
            raise KeyError(part if isinstance(part, str) else "it is no part of the pattern")
        for place in places:
            item = self._found[place]
            if item is not None:
                return Value(item, self._rewriter) if type(item) is _native.Value else item
        return None


def _walk(pattern: Pattern, seen: set[int]) -> Iterator[Pattern]:
    if id(pattern) not in seen:
        seen.add(id(pattern))
        yield pattern
        for part in pattern._parts:
            yield from _walk(part, seen)


class _Matcher:
    """The library finds the nodes, and this checks the conditions and binds the attributes."""

    def __init__(self, pattern: Pattern) -> None:
        self.native = pattern._native
        self.parts = list(_walk(pattern, set()))
        self.natives = [part._native for part in self.parts]
        self.conditions = [(i, c) for i, part in enumerate(self.parts) for c in part._conditions]
        self.attributes = [
            (i, name, variable)
            for i, part in enumerate(self.parts)
            for name, variable in part._attributes.items()
        ]
        self.places: dict[int | str, list[int]] = {}
        for place, part in enumerate([*self.parts, *(v for _, _, v in self.attributes)]):
            keys: list[int | str] = [id(part._native), *part._names]
            for key in keys:
                self.places.setdefault(key, []).append(place)

    def match(self, node: Node, when: Callable[[Match], object] | None) -> Match | None:
        match: Match | None = None

        def accept(natives: list[_native.Value | None]) -> bool:
            nonlocal match
            match = self._complete(natives, node._rewriter)
            return match is not None and (when is None or bool(when(match)))

        return match if self.native.match_at(node._native, self.natives, accept) else None

    def _complete(self, found: list[Any], rewriter: Rewriter) -> Match | None:
        for i, holds in self.conditions:
            if found[i] is not None and not holds(Value(found[i], rewriter)):
                return None
        settings: dict[int, object] = {}
        for i, name, variable in self.attributes:
            setting = None if found[i] is None else _setting(found[i], name)
            found.append(setting)
            if found[i] is None:
                continue
            earlier = settings.setdefault(id(variable._native), setting)
            if not np.array_equal(earlier, setting):  # type: ignore[arg-type]
                return None
            if not all(holds(setting) for holds in variable._conditions):
                return None
        return Match(found, self.places, rewriter)


def _setting(output: _native.Value, name: str) -> Any:
    node = output.producer()
    assert node is not None
    try:
        return Attributes(node.op())[name]
    except KeyError:
        return None


class Spelling:
    """`op.Relu(x)` is a pattern if x is one, and makes a node if x is a Value.

    Another domain is spelled as in `op.com.microsoft.Gelu(x)`. In a pattern, a last input of `...`
    allows more inputs, and an attribute that is not mentioned may be anything.
    """

    def __init__(self, name: str = "") -> None:
        self.__name = name

    def __getattr__(self, part: str) -> "Spelling":
        if part.startswith("_"):
            raise AttributeError(part)
        spelling = Spelling(f"{self.__name}.{part}" if self.__name else part)
        setattr(self, part, spelling)
        return spelling

    def __call__(self, *inputs: object, **attributes: object) -> Any:
        for operand in inputs:
            if isinstance(operand, Value):
                return operand._rewriter.make(self.__name, *inputs, **attributes)
        return _call(self.__name, inputs, attributes)


op = Spelling()
