"""Edits a graph."""

import contextlib
import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, TypeVar, overload

import numpy as np
import numpy.typing as npt

from . import _native
from ._arrays import element_type, element_type_code, to_tensor
from ._attributes import native_attributes
from ._dims import Dim
from ._graph import Graph, Node, Value

Outcome = _native.Outcome
Named = TypeVar("Named", Node, Value)

_FLOAT = element_type_code(np.float32)


def decline(reason: str) -> Outcome:
    """A transformer's answer where it does nothing. Only before its first edit."""
    return _native.decline(str(reason))


def _is_float(dtype: object) -> bool:
    return "float" in str(dtype)


class Rewriter:
    """Edits the graph around one node.

    Edits apply at once, and are undone if the checker rejects the result. Wherever an operand is
    taken, None omits it, and an array, a number or a list becomes a constant. A number or a list
    gets the element type that the operator wants there.
    """

    __slots__ = ("_native", "_outcome")

    def __init__(self, native: _native.Rewriter) -> None:
        self._native = native
        self._outcome: Outcome | None = None

    def opset(self, domain: str = "") -> int:
        """The version that the model imports, or 0."""
        return self._native.opset(domain)

    def declare_tolerance(self, tolerance: float) -> None:
        """Says that this rewrite only approximates what it replaces.

        Each element may then be off by that much of itself, or of 1 if that is more.
        """
        self._native.declare_tolerance(tolerance)
        self._native.check()

    def constant(
        self, value: object, *, like: Value | None = None, dtype: npt.DTypeLike | None = None
    ) -> Value:
        """Of the element type that is given, or else the array's own, float32 or int64."""
        code = element_type_code(dtype) if like is None else like._native.fact().dtype()
        if like is not None and not code:
            raise ValueError(f"the element type of '{like.name}' is not known")
        return Value(self._constant(value, code), self)

    def make(self, op: str, /, *inputs: object, **attributes: object) -> Any:
        """Adds a node, infers it, and gives its output.

        A subgraph is a Graph to copy, or a function from its inputs to its results, which makes
        the nodes between. If that calls for several outputs, this gives a tuple.
        """
        if not attributes:
            return Value(self._native.make(op, self._operands(op, inputs)), self)
        outputs = self._make(op, inputs, attributes, 1).outputs()
        if len(outputs) == 1:
            return Value(outputs[0], self)
        return tuple(Value(output, self) for output in outputs)

    def make_node(
        self,
        op: str,
        /,
        *inputs: object,
        outputs: int = 1,
        name: str | None = None,
        metadata: Mapping[str, str] | None = None,
        **attributes: object,
    ) -> Node:
        """The same, for a node that has several outputs, or a name or metadata of its own."""
        node = Node(self._make(op, inputs, attributes, outputs), self)
        for key, text in (metadata or {}).items():
            self._native.set_metadata(node._native, key, text)
        return node if name is None else self.name(node, name)

    def name(self, made: Named, name: str) -> Named:
        """Names a new node or value, and gives it back.

        By default it has the name of what it replaces. A name that is taken gets a suffix.
        """
        self._native.set_name(made._native, name)
        self._native.check()
        return made

    @overload
    def copy(self, source: Node, *inputs: object) -> Node: ...
    @overload
    def copy(self, source: Graph, *inputs: object) -> list[Value]: ...
    def copy(self, source: Node | Graph, *inputs: object) -> Node | list[Value]:
        """Copies a node with its subgraphs, over its own inputs unless others are given.

        Of a graph, it copies the nodes with these values for its inputs, and gives the results.
        """
        if isinstance(source, Node):
            natives = self._operands(source.op, inputs or source.inputs)
            return Node(self._native.copy_node(source._native, natives), self)
        results = self._native.copy_graph(source._native, self._operands("", inputs))
        return [Value(result, self) for result in results]

    @contextlib.contextmanager
    def before(self, node: Node) -> Iterator[None]:
        """Puts the nodes that are made meanwhile into that node's graph, in front of it."""
        outside = self._native.position()
        self._native.insert_before(node._native)
        try:
            yield
        finally:
            self._native.insert_before(outside)

    def replace(self, old: Value | Node, new: object) -> Outcome:
        """Redirects every use of a value, or of a node's outputs, to what must be equal.

        The new nodes may read the old value, which inserts them after it.
        """
        if isinstance(old, Value):
            self._outcome = self._native.replace(old._native, self._stand_in(new, old))
            return self._outcome
        if not isinstance(old, Node):
            raise TypeError(f"a Value or a Node can be replaced, and this is {old!r}")
        news = new.outputs if isinstance(new, Node) else new
        news = news if isinstance(news, list | tuple) else [news]
        if len(news) != len(old.outputs):
            raise ValueError(f"{old.path} has {len(old.outputs)} outputs, not {len(news)}")
        values = [self._stand_in(*pair) for pair in zip(news, old.outputs, strict=True)]
        self._outcome = self._native.replace_node(old._native, values)
        return self._outcome

    def set_input(self, node: Node, i: int, value: object) -> Outcome:
        """The same for one operand."""
        inputs = node.inputs
        inputs[i] = value
        operand = self._operands(node.op, inputs)[i]
        self._outcome = self._native.set_input(node._native, i % len(inputs), operand)
        return self._outcome

    def _stand_in(self, new: object, old: Value) -> _native.Value:
        if isinstance(new, Value):
            return new._native
        return self._constant(new, 0 if hasattr(new, "dtype") else old._native.fact().dtype())

    def _constant(self, value: object, code: int) -> _native.Value:
        array = np.asarray(value)
        if array.dtype == object and not all(isinstance(x, str | bytes) for x in array.flat):
            if any(isinstance(item, Dim) for item in array.flat):
                raise TypeError(f"{value!r} is no constant; compute it with Shape, or write -1")
            raise TypeError(f"a Value or a constant is wanted, and this is {value!r}")
        if not code and array.dtype == np.float64 and not hasattr(value, "dtype"):
            code = _FLOAT
        wanted = element_type(code)
        if isinstance(wanted, np.dtype) and wanted.kind in "biu" and array.dtype != wanted:
            array = array.tolist()  # then a number that does not fit is an error
        tensor = to_tensor(array, code)
        return self._native.constant(tensor, code or tensor.dtype)

    def _operands(self, op: str, inputs: Sequence[object]) -> list[_native.Value | None]:
        natives = [item._native if isinstance(item, Value) else None for item in inputs]
        for i, item in enumerate(() if all(natives) else inputs):
            if item is None or natives[i] is not None:
                continue
            if isinstance(item, Node):
                raise TypeError(f"an operand is a Value, and this is {item!r}; take its outputs[0]")
            has_type = isinstance(item, np.ndarray)
            code = 0 if has_type else self._native.input_type(op, natives, i)
            if not has_type and not code and isinstance(item, float):
                floats = [x for x in inputs if isinstance(x, Value) and _is_float(x.dtype)]
                code = floats[0]._native.fact().dtype() if floats else 0
            natives[i] = self._constant(item, code)
        return natives

    def _make(
        self, op: str, inputs: Sequence[object], attributes: dict[str, Any], outputs: int
    ) -> _native.Node:
        natives = self._operands(op, inputs)
        builders = [
            (name, functools.partial(self._build, attributes.pop(name)))
            for name, value in list(attributes.items())
            if isinstance(value, Graph) or (callable(value) and not isinstance(value, type))
        ]
        plain = native_attributes(attributes)
        if builders:
            return self._native.make_control_flow(op, natives, plain, builders)
        return self._native.make_node(op, natives, plain, outputs)

    def _build(
        self, body: Graph | Callable[..., object], inputs: list[_native.Value]
    ) -> list[_native.Value | None]:
        values = [Value(native, self) for native in inputs]
        results = self.copy(body, *values) if isinstance(body, Graph) else body(*values)
        return self._operands("", results if isinstance(results, list | tuple) else [results])
