"""Symbolic sizes."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable
from typing import NoReturn, SupportsIndex, TypeAlias

from . import _native

Size: TypeAlias = "int | Dim"
Shape: TypeAlias = "tuple[int | Dim, ...]"


class Undecided:
    """A comparison of sizes that holds for some inputs of the model, or may."""

    __slots__ = ("_text",)

    def __init__(self, text: str) -> None:
        self._text = text

    def __bool__(self) -> NoReturn:
        raise TypeError(f"{self._text} is neither surely true nor surely false; use tenon.surely")

    def __repr__(self) -> str:
        return f"<undecided: {self._text}>"


def surely(comparison: bool | Undecided) -> bool:
    """Whether a comparison of sizes is proved, as in `surely(x.shape[0] <= 32)`."""
    return not isinstance(comparison, Undecided) and bool(comparison)


def _arithmetic(
    function: Callable[[_native.Size, _native.Size], _native.Size], reflected: bool = False
) -> Callable[[Dim, Size], Size]:
    def apply(self: Dim, other: Size) -> Size:
        if not isinstance(other, Dim | SupportsIndex):
            return NotImplemented
        a, b = self._native, unwrap_size(other)
        return wrap_size(function(b, a) if reflected else function(a, b))

    return apply


class Dim:
    """A size that is no number: an expression over the model's sizes, or unknown.

    It has `+ - * // %`, and a result that is a number is an int. `==` says whether two sizes are
    surely equal, and `!=` is its opposite. `<` and the like give an Undecided unless they are
    proved or disproved.
    """

    __slots__ = ("_native",)

    def __init__(self) -> None:
        """An unknown size."""
        self._native: _native.Dim | None = None

    @property
    def is_known(self) -> bool:
        return self._native is not None

    __add__ = __radd__ = _arithmetic(_native.add)
    __mul__ = __rmul__ = _arithmetic(_native.multiply)
    __sub__ = _arithmetic(_native.subtract)
    __rsub__ = _arithmetic(_native.subtract, reflected=True)
    __floordiv__ = _arithmetic(_native.floor_div)
    __rfloordiv__ = _arithmetic(_native.floor_div, reflected=True)
    __mod__ = _arithmetic(_native.mod)
    __rmod__ = _arithmetic(_native.mod, reflected=True)

    def __neg__(self) -> Size:
        return wrap_size(_native.subtract(0, self._native))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Dim | SupportsIndex) and _native.surely_equal(
            self._native, unwrap_size(other)
        )

    def __hash__(self) -> int:
        # Sizes that are spelled differently may be equal.
        return 0

    def __le__(self, other: Size) -> bool | Undecided:
        return _at_most(self, other, f"{self} <= {other}")

    def __lt__(self, other: Size) -> bool | Undecided:
        return _at_most(self + 1, other, f"{self} < {other}")

    def __ge__(self, other: Size) -> bool | Undecided:
        return _at_most(other, self, f"{self} >= {other}")

    def __gt__(self, other: Size) -> bool | Undecided:
        return _at_most(other, self - 1, f"{self} > {other}")

    def __bool__(self) -> bool:
        if _native.surely_differ(self._native, 0):
            return True
        return bool(Undecided(f"{self} != 0"))

    def __repr__(self) -> str:
        return "?" if self._native is None else self._native.text()


def _at_most(a: Size, b: Size, text: str) -> bool | Undecided:
    if _native.surely_at_most(unwrap_size(a), unwrap_size(b)):
        return True
    return False if _native.surely_at_most(unwrap_size(b + 1), unwrap_size(a)) else Undecided(text)


def minimum(a: Size, b: Size) -> Size:
    return wrap_size(_native.minimum(unwrap_size(a), unwrap_size(b)))


def maximum(a: Size, b: Size) -> Size:
    return wrap_size(_native.maximum(unwrap_size(a), unwrap_size(b)))


def wrap_size(size: _native.Size) -> Size:
    if isinstance(size, int):
        return size
    dim = Dim()
    dim._native = size
    return dim


def unwrap_size(size: Dim | SupportsIndex | None) -> _native.Size:
    if size is None:
        return None
    return size._native if isinstance(size, Dim) else operator.index(size)


def wrap_shape(shape: list[_native.Size] | None) -> Shape | None:
    return None if shape is None else tuple(map(wrap_size, shape))


def unwrap_shape(shape: Iterable[Size | None] | None) -> list[_native.Size] | None:
    return None if shape is None else list(map(unwrap_size, shape))
