"""Regression tests for transformers, for pytest or any framework.

A graph is in ONNX's text format, where one without a header imports opset 18, or is a model as
`tenon.optimize` takes it. `tested` is one transformer or several, and a string names a built-in
one. The options are those of `tenon.optimize`, such as `operators`.

Each check raises AssertionError unless
 - no rewrite is a violation, and after each one the facts equal those inferred from scratch;
 - the saved result loads, and agrees with the original on random inputs of many kinds and sizes.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from . import _native
from ._errors import Error
from ._model import infer_shapes
from ._options import NativeOptions, Options, Source, native_options, native_source
from ._transformers import Transformer

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = [
    "FaultSearchResult",
    "check_rewrite",
    "check_sound",
    "check_unchanged",
    "search_for_fault",
]

Tested = Transformer | str | Iterable[Transformer | str]


def _listed(transformers: Tested) -> list[Transformer | str]:
    return [transformers] if isinstance(transformers, Transformer | str) else list(transformers)


def _options(tested: list[Transformer | str], given: Options) -> NativeOptions:
    names = [item.name if isinstance(item, Transformer) else item for item in tested]
    added = [item for item in tested if not isinstance(item, str)]
    return native_options({**given, "transformers": added, "passes": names})


def _content(graph: Source, given: Options) -> bytes:
    if isinstance(graph, str) and "=>" in graph:
        return graph.encode()
    if isinstance(source := native_source(graph), bytes):
        return source
    operators = Options(operators=given.get("operators", ()), plugins=given.get("plugins", ()))
    return infer_shapes(graph, **operators).SerializeToString()


def _expect(check: Callable[..., None], *arguments: object) -> None:
    __tracebackhide__ = True  # for pytest
    try:
        check(*arguments)
    except Error as error:
        raise AssertionError(str(error)) from None


def check_rewrite(
    tested: Tested,
    before: Source,
    after: Source,
    *,
    run: bool = True,
    tolerance: float = 1e-5,
    **options: "Unpack[Options]",
) -> None:
    """`after` may differ in names, in declared types, and in the order of independent nodes.

    `run=False` is for a graph that has no kernel to run it.
    """
    __tracebackhide__ = True
    native = _options(_listed(tested), options)
    graphs = _content(before, options), _content(after, options)
    _expect(_native.check_rewrite, native, *graphs, run, tolerance)


def check_unchanged(
    tested: Tested, graph: Source, *, run: bool = True, **options: "Unpack[Options]"
) -> None:
    __tracebackhide__ = True
    native = _options(_listed(tested), options)
    _expect(_native.check_unchanged, native, _content(graph, options), run)


def check_sound(tested: Tested, graph: Source, **options: "Unpack[Options]") -> None:
    """For a graph that may be rewritten in any way that is right, or not at all."""
    __tracebackhide__ = True
    _expect(_native.check_sound, _options(_listed(tested), options), _content(graph, options))


@dataclass(frozen=True, repr=False)
class FaultSearchResult:
    tried: int  # how many models, the example included
    rewritten: int  # in how many of them something was rewritten
    # The smallest model that was found to fail `check_sound`, and the failure. Empty if none was.
    model: str
    report: str
    test: str  # for pytest; it fails until the transformer is mended

    @property
    def found(self) -> bool:
        return bool(self.model)

    def __str__(self) -> str:
        if self.found:
            return f"{self.report}\n\n{self.test}"
        return f"no fault in {self.tried} models, of which {self.rewritten} were rewritten"

    def __repr__(self) -> str:
        return f"<{str(self).splitlines()[0]}>"


def search_for_fault(
    tested: Tested,
    example: Source,
    *,
    variants: int = 1000,
    seed: int = 0,
    opsets: Iterable[int] = (),
    **options: "Unpack[Options]",
) -> FaultSearchResult:
    """Varies a small example in which something is rewritten, until a rewrite is wrong.

    It varies sizes, ranks, element types, attributes, constants, broadcasting, operands, outputs
    and scopes, and tries any other `opsets`. The same arguments give the same result.
    """
    listed = _listed(tested)
    tried, rewritten, model, report = _native.search_for_fault(
        _options(listed, options), _content(example, options), variants, seed, list(opsets)
    )
    test = _write_test(listed, model, options) if model else ""
    return FaultSearchResult(tried, rewritten, model, report, test)


def _write_test(tested: list[Transformer | str], model: str, options: Options) -> str:
    names = [item.name if isinstance(item, Transformer) else repr(item) for item in tested]
    listed = names[0] if len(names) == 1 else f"[{', '.join(names)}]"
    title = "".join(c for c in names[0] if c.isalnum() or c == "_")
    literal = model.rstrip().replace("\\", "\\\\").replace('"""', '""\\"')
    kernels = [getattr(item.kernel, "__name__", item.name) for item in options.get("operators", ())]
    more = f", operators=[{', '.join(kernels)}]" if kernels else ""
    return (
        f'def test_{title}_is_sound():\n    graph = """\n{literal}\n"""\n'
        f"    tenon.testing.check_sound({listed}, graph{more})\n"
    )
