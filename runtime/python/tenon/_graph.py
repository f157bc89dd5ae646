"""Read-only views of a graph.

Each is valid during the callback that got it, and raises ReferenceError after that.
"""

from typing import TYPE_CHECKING, Any, Generic, TypeVar

from . import _native
from ._arrays import Array, ElementType, element_type, to_read_only_array
from ._attributes import Attributes
from ._dims import Shape, wrap_shape

if TYPE_CHECKING:
    from ._rewriter import Rewriter

Native = TypeVar("Native", _native.Value, _native.Node, _native.Graph)


class Fact:
    """What holds of a tensor whenever it is produced. Whatever is not known is None."""

    __slots__ = ()

    def _fact(self) -> _native.Fact:
        raise NotImplementedError

    @property
    def dtype(self) -> ElementType | None:
        """NumPy's, or ONNX's name for a type that NumPy lacks, such as "int4"."""
        return element_type(self._fact().dtype())

    @property
    def shape(self) -> "Shape | None":
        """Each size is an int or a Dim."""
        return wrap_shape(self._fact().shape())

    @property
    def rank(self) -> int | None:
        shape = self._fact().shape()
        return None if shape is None else len(shape)

    @property
    def elements(self) -> "Shape | None":
        """Those of a small integer tensor, such as a computed shape."""
        return wrap_shape(self._fact().elements())

    @property
    def constant(self) -> Array | None:
        """The whole value. The array is read-only, and may be kept."""
        tensor = self._fact().constant()
        return None if tensor is None else to_read_only_array(tensor)

    def __repr__(self) -> str:
        return self._fact().text()


class _Handle(Generic[Native]):
    __slots__ = ("_native", "_rewriter")

    def __init__(self, native: Native, rewriter: "Rewriter") -> None:
        self._native: Native = native
        self._rewriter = rewriter

    def __eq__(self, other: object) -> bool:
        return isinstance(other, type(self)) and self._native.same(other._native)

    def __hash__(self) -> int:
        return self._native.hash()

    def _values(self, natives: "list[_native.Value]") -> "list[Value]":
        return [Value(native, self._rewriter) for native in natives]

    def _nodes(self, natives: "list[_native.Node]") -> "list[Node]":
        return [Node(native, self._rewriter) for native in natives]


def _operator(op: str, reflected: bool = False) -> Any:
    def make(self: "Value", other: object) -> "Value":
        operands = (other, self) if reflected else (self, other)
        made: Value = self._rewriter.make(op, *operands)
        return made

    return make


class Value(_Handle[_native.Value], Fact):
    """An input, a constant, or an output of a node. Arithmetic on it makes nodes."""

    __slots__ = ()
    __array_ufunc__ = None  # so that an array on the left leaves the operator to this class

    def _fact(self) -> _native.Fact:
        return self._native.fact()

    @property
    def name(self) -> str:
        return self._native.name()

    @property
    def producer(self) -> "Node | None":
        """None for an input or a constant. The checker may test a rewrite together with it."""
        node = self._native.producer()
        return None if node is None else Node(node, self._rewriter)

    def produced_by(self, *ops: str) -> "Node | None":
        """The producer, if it is one of these operators."""
        node = self.producer
        return node if node is not None and node.op in ops else None

    @property
    def graph(self) -> "Graph | None":
        """The graph that defines it. None for a constant, which every graph can read."""
        graph = self._native.graph()
        return None if graph is None else Graph(graph, self._rewriter)

    @property
    def users(self) -> "list[Node]":
        """The nodes that read it, in subgraphs too, once for each operand."""
        return self._nodes(self._native.users())

    @property
    def is_result(self) -> bool:
        """Whether it is an output of the model or of a subgraph."""
        return self._native.is_result()

    @property
    def is_used(self) -> bool:
        """Whether a node reads it, or it is a result."""
        return self.is_result or bool(self._native.users())

    @property
    def has_one_use(self) -> bool:
        """Being a result counts as a use."""
        return self._native.has_one_use()

    __add__, __radd__ = _operator("Add"), _operator("Add", reflected=True)
    __sub__, __rsub__ = _operator("Sub"), _operator("Sub", reflected=True)
    __mul__, __rmul__ = _operator("Mul"), _operator("Mul", reflected=True)
    __truediv__, __rtruediv__ = _operator("Div"), _operator("Div", reflected=True)
    __matmul__, __rmatmul__ = _operator("MatMul"), _operator("MatMul", reflected=True)
    __pow__ = _operator("Pow")

    def __neg__(self) -> "Value":
        made: Value = self._rewriter.make("Neg", self)
        return made

    def __repr__(self) -> str:
        return f"<Value '{self.name}': {self._fact().text()}>"


class Node(_Handle[_native.Node]):
    __slots__ = ()

    @property
    def op(self) -> str:
        """As "Add" in the default domain, and "com.example.Swish" in any other."""
        return self._native.op().name()

    @property
    def name(self) -> str:
        return self._native.name()

    @property
    def path(self) -> str:
        """As in "main/If 'select'/then_branch/Slice 'corners'"."""
        return self._native.path()

    @property
    def attributes(self) -> Attributes:
        """A copy, without the subgraphs."""
        return Attributes(self._native.op())

    @property
    def metadata(self) -> dict[str, str]:
        return self._native.metadata()

    @property
    def inputs(self) -> list[Any]:
        """Each is a Value, or None if it is omitted."""
        rewriter = self._rewriter
        return [None if v is None else Value(v, rewriter) for v in self._native.inputs()]

    def input(self, i: int) -> Value | None:
        """None if it is omitted, also past the end."""
        inputs = self.inputs
        return inputs[i] if i < len(inputs) else None

    @property
    def outputs(self) -> list[Value]:
        return self._values(self._native.outputs())

    @property
    def graph(self) -> "Graph":
        """The graph that it lies in."""
        return Graph(self._native.graph(), self._rewriter)

    @property
    def subgraphs(self) -> "dict[str, Graph]":
        """By the attributes that hold them, such as "body" or "then_branch"."""
        return {g.attribute(): Graph(g, self._rewriter) for g in self._native.subgraphs()}

    def __repr__(self) -> str:
        return f"<Node {self.path}>"


class Graph(_Handle[_native.Graph]):
    """The main graph, or a subgraph. Its nodes may read the values of the graphs around it."""

    __slots__ = ()

    @property
    def owner(self) -> Node | None:
        """The node that holds it. None for the main graph."""
        node = self._native.owner()
        return None if node is None else Node(node, self._rewriter)

    @property
    def inputs(self) -> list[Value]:
        return self._values(self._native.inputs())

    @property
    def nodes(self) -> list[Node]:
        """In an order in which they can run, without those of their subgraphs."""
        return self._nodes(self._native.nodes())

    @property
    def results(self) -> list[Value]:
        return self._values(self._native.results())
