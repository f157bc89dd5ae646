"""Transformers that are written in Python."""

import functools
import inspect
from collections.abc import Callable, Iterable
from contextvars import ContextVar
from typing import Any, Literal, get_args, overload

from . import _native
from ._graph import Node, Value
from ._patterns import Match, Pattern
from ._rewriter import Outcome, Rewriter, decline

Stage = Literal["first", "last"]
Function = Callable[[Node, Rewriter], object]

# While a plugin is loaded: each transformer or operator that is made, with its function.
definitions: ContextVar[list[tuple[Any, object]]] = ContextVar("definitions")


class Transformer:
    """Looks at one node, and either declines or builds its replacement.

    tenon brings it each node whose operator is among `roots`, or every node if there are none,
    re-infers, checks, and repeats until nothing changes. The function gives the outcome of its last
    replacement, or a decline. A Value replaces the node's first output, and None declines unless
    something was replaced.

    At the stage "first" it takes turns with the built-in transformers. At "last" it waits until
    they have finished, and after it only unused nodes are removed.
    """

    def __init__(
        self,
        function: Function,
        roots: Iterable[str] = (),
        *,
        name: str | None = None,
        stage: Stage = "first",
    ) -> None:
        if stage not in get_args(Stage):
            raise ValueError(f"the stage is 'first' or 'last', not {stage!r}")
        self.function = function
        self.roots = [roots] if isinstance(roots, str) else list(roots)
        self.name = name or str(getattr(function, "__name__", type(function).__name__))
        self.stage = stage
        self.summary = (getattr(function, "__doc__", None) or "").strip().partition("\n")[0]
        self._callback = functools.partial(_apply, function)
        self._pattern: _native.Pattern | None = None  # that a rule's nodes must match
        definitions.get([]).append((self, inspect.unwrap(function)))

    def __call__(self, node: Node, rewriter: Rewriter) -> object:
        return self.function(node, rewriter)

    def __repr__(self) -> str:
        return f"<tenon.Transformer {self.name}>"

    def _add_to(self, options: _native.Options) -> None:
        is_last = self.stage == "last"
        options.add_transformer(
            self.name, self.roots, self._callback, is_last, self.summary, self._pattern
        )


def _apply(function: Function, root: _native.Node, native: _native.Rewriter) -> Outcome:
    rewriter = Rewriter(native)
    node = Node(root, rewriter)
    answer = function(node, rewriter)
    if isinstance(answer, Outcome):
        return answer
    if isinstance(answer, Value):
        return rewriter.replace(node.outputs[0], answer)
    if answer is None:
        return rewriter._outcome or decline("it gave no reason")
    raise TypeError(f"a transformer gives an outcome, a Value or None, not {answer!r}")


@overload
def transformer(function: Function, /) -> Transformer: ...
@overload
def transformer(
    *roots: str, name: str | None = None, stage: Stage = "first"
) -> Callable[[Function], Transformer]: ...
def transformer(*roots: Any, name: str | None = None, stage: Stage = "first") -> Any:
    """Makes a Transformer of a function of a node and a rewriter."""
    if len(roots) == 1 and callable(roots[0]):
        return Transformer(roots[0])
    for root in roots:
        if not isinstance(root, str):
            raise TypeError(f"a root is the name of an operator, and this is {root!r}")
    return lambda function: Transformer(function, roots, name=name, stage=stage)


def _by_name(function: Callable[..., object], pattern: Pattern) -> Callable[[Match, Node], object]:
    """Calls the function with the parts that its parameters name."""
    places = pattern._matcher.places
    known = [*(key for key in places if isinstance(key, str)), "node", "rewriter"]
    names = []
    for name, parameter in inspect.signature(function).parameters.items():
        if name in known:
            names.append(name)
        elif parameter.kind == parameter.VAR_KEYWORD:
            names = list(dict.fromkeys(known))
        elif parameter.default is parameter.empty:
            raise TypeError(f"the rule has no '{name}', but only {', '.join(known)}")

    def call(match: Match, node: Node) -> object:
        return function(
            **{
                n: match[n] if n in places else node if n == "node" else node._rewriter
                for n in names
            }
        )

    return call


def rule(
    pattern: Callable[..., object],
    *,
    when: Callable[..., object] | None = None,
    name: str | None = None,
    stage: Stage = "first",
) -> Callable[[Callable[..., object]], Transformer]:
    """Makes a Transformer of a pattern, a condition, and the function that gives the replacement.

        @tenon.rule(lambda x: x * op.Sigmoid(x), when=lambda x: x.dtype == np.float32)
        def swish(x):
            return op.acme.Swish(x)

    The pattern's parameters are its variables, and one whose default is None may be omitted. The
    other two functions name those that they need, and may also ask for `node` and `rewriter`.
    """
    variables = {
        key: (Pattern().or_omitted() if parameter.default is None else Pattern()).named(key)
        for key, parameter in inspect.signature(pattern).parameters.items()
    }
    formula = pattern(**variables)
    if not isinstance(formula, Pattern):
        raise TypeError(f"the first function of a rule gives a pattern, not {formula!r}")
    holds = None if when is None else _by_name(when, formula)

    def decorate(function: Callable[..., object]) -> Transformer:
        build = _by_name(function, formula)

        @functools.wraps(function)
        def apply(node: Node, rewriter: Rewriter) -> object:
            output, *others = node.outputs
            if others and not output.is_used:
                return decline("its first output is not used")
            match = formula.match(node, None if holds is None else lambda m: holds(m, node))
            if match is None:
                is_refused = holds is not None and formula.match(node) is not None
                return decline(
                    "the condition does not hold" if is_refused else "the pattern does not match"
                )
            answer = build(match, node)
            if answer is None or isinstance(answer, Outcome):
                return answer
            return rewriter.replace(output, answer)

        made = Transformer(apply, formula.roots, name=name, stage=stage)
        made._pattern = formula._native
        return made

    return decorate
