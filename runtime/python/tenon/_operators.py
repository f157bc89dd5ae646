"""Operators whose shape rule and kernel are written in Python."""

import functools
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from . import _native
from ._arrays import element_type_code, to_array, to_tensor
from ._attributes import Attributes
from ._dims import Shape, Size, unwrap_shape, unwrap_size, wrap_shape, wrap_size
from ._errors import InvalidArgument
from ._graph import Fact
from ._transformers import definitions


class _InputFact(Fact):
    __slots__ = ("_native",)

    def __init__(self, native: _native.Fact) -> None:
        self._native = native

    def _fact(self) -> _native.Fact:
        return self._native


class RuleContext:
    """What a shape rule works with. It is valid during the call that got it.

    A requirement that cannot hold fails the node, and one that may hold becomes a constraint on the
    model's inputs. `what` names the sizes in a message, as in "the inner dims".
    """

    __slots__ = ("_native",)

    def __init__(self, native: _native.RuleContext) -> None:
        self._native = native

    @property
    def inputs(self) -> list[Any]:
        """Each is a Fact, or None if it is omitted."""
        return [None if fact is None else _InputFact(fact) for fact in self._native.inputs()]

    @property
    def attributes(self) -> Attributes:
        return Attributes(self._native.op())

    @property
    def num_outputs(self) -> int:
        return self._native.num_outputs()

    def require_equal(self, a: Size, b: Size, what: str) -> Size:
        """Gives the better known of the two."""
        return wrap_size(self._native.require_equal(unwrap_size(a), unwrap_size(b), what))

    def require_at_most(self, a: Size, b: Size, what: str) -> None:
        self._native.require_at_most(unwrap_size(a), unwrap_size(b), what)

    def broadcast(self, a: "Iterable[Size] | None", b: "Iterable[Size] | None") -> "Shape | None":
        """NumPy's rule, which it also requires. None if either rank is unknown."""
        return wrap_shape(self._native.broadcast(unwrap_shape(a), unwrap_shape(b)))


ShapeRule = Callable[[RuleContext], object]
Kernel = Callable[..., object]


class Operator:
    """The operator "domain.Type", with a shape rule, a kernel or both. Both must be pure.

    `infer` gives the output as a Fact or as a pair of a dtype and a shape, any part of which may be
    None. `kernel` takes an array for each input, and the attributes as keywords, and gives an
    array. For several outputs, each gives a list. Either refuses with InvalidArgument.
    """

    def __init__(
        self, name: str, infer: ShapeRule | None = None, kernel: Kernel | None = None
    ) -> None:
        self.name = name
        self.infer = infer
        self.kernel = kernel
        self._rule = None if infer is None else functools.partial(_infer, infer)
        self._kernel = None if kernel is None else functools.partial(_run, kernel)
        definitions.get([]).append((self, kernel or infer))

    def __call__(self, *inputs: object, **attributes: object) -> Any:
        """Calls the kernel."""
        if self.kernel is None:
            raise TypeError(f"{self.name} has no kernel")
        return self.kernel(*inputs, **attributes)

    def __repr__(self) -> str:
        return f"<tenon.Operator {self.name}>"

    def _add_to(self, options: _native.Options) -> None:
        domain, _, op_type = self.name.rpartition(".")
        options.add_operator(domain, op_type, self._rule, self._kernel)


def operator(name: str, *, infer: ShapeRule | None = None) -> Callable[[Kernel], Operator]:
    """Makes an Operator of its kernel."""
    return lambda kernel: Operator(name, infer, kernel)


def _infer(rule: ShapeRule, native: _native.RuleContext) -> str:
    try:
        answer = rule(RuleContext(native))
    except InvalidArgument as refusal:
        return str(refusal) or "its shape rule refuses it"
    is_pair = isinstance(answer, tuple) and not isinstance(answer[0], Fact | tuple)
    outputs = answer if isinstance(answer, list | tuple) and not is_pair else [answer]
    for i, output in enumerate(outputs):
        if output is not None:
            dtype, shape = (output.dtype, output.shape) if isinstance(output, Fact) else output
            native.set_output(i, element_type_code(dtype), unwrap_shape(shape))
    return ""


def _run(
    kernel: Kernel, op: _native.Op, inputs: list[_native.Tensor | None]
) -> list[_native.Tensor] | str:
    arrays = [None if tensor is None else to_array(tensor) for tensor in inputs]
    try:
        # The checker's data has infinities and NaN on purpose.
        with np.errstate(all="ignore"):
            answer = kernel(*arrays, **Attributes(op))
    except InvalidArgument as refusal:
        return str(refusal)
    outputs = answer if isinstance(answer, list | tuple) else [answer]
    for output in outputs:
        if not isinstance(output, np.ndarray | np.generic):
            raise TypeError(f"a kernel gives arrays, and this is {output!r}")
    return [to_tensor(output, 0) for output in outputs]
