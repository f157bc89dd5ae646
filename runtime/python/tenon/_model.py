"""Works on a model without running it."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from . import _native
from ._descriptions import NodeArg, describe, describe_all
from ._options import NativeOptions, Options, Path, Source, native_options, native_source
from ._reports import Difference, Layer, ModelInfo, ModelStats, PipelineReport

if TYPE_CHECKING:
    import onnx
    from typing_extensions import Unpack


class Model:
    """A model with its inferred shapes. It can be passed wherever a model is taken."""

    def __init__(self, native: _native.Model, options: NativeOptions) -> None:
        self._model = native
        self._options = options
        self.inputs = describe_all(native.inputs())
        self.outputs = describe_all(native.outputs())
        # Conditions on the inputs' dims: those that every successful run meets, and those that
        # the shapes and the rewrites take for granted.
        self.requirements = native.requirements()
        self.assumptions = native.assumptions()
        self.stats_before, self.stats_after = (ModelStats(*parts) for parts in native.stats())
        self.nodes_before = self.stats_before.nodes
        self.nodes_after = self.stats_after.nodes
        self.report = PipelineReport(native.report())
        self.violations = self.report.violations

    def tensor(self, name: str) -> NodeArg:
        """The type and shape of any tensor, also one in a subgraph."""
        return describe(name, self._model.type_of(name))

    def tensors(self) -> list[NodeArg]:
        """Every tensor that a node computes."""
        return [describe(*parts) for parts in self._model.tensors()]

    def info(self) -> ModelInfo:
        """Its parameters, FLOPs and peak activation memory."""
        parameters, flops, peak_bytes, layers, uncounted = self._model.info()
        return ModelInfo(parameters, flops, peak_bytes, [Layer(*x) for x in layers], uncounted)

    def require_static(self) -> None:
        """Raises InvalidArgument, with the causes, unless every dim is a number."""
        self._model.require_static()

    def write_dot(self, path: Path, tensor: str | None = None) -> None:
        """Draws the graph, or the tensor's neighbourhood, for Graphviz."""
        self._model.write_dot(path, tensor or "")

    def explain(self, tensor: str | None = None) -> str:
        """Why a tensor has its shape. With no name, the root cause of each unknown shape."""
        return self._model.explain(tensor or "")

    def save(self, path: Path) -> None:
        """Writes it with a shape for every tensor, in the format that `onnx.save` would pick.

        External weights go to `<path>.data`.
        """
        self._model.save(path)

    def SerializeToString(self) -> bytes:
        return self._model.to_bytes()

    def to_text(self) -> str:
        """In ONNX's text format."""
        return self._model.to_text()

    def to_proto(self) -> "onnx.ModelProto":
        """Needs the package onnx."""
        import onnx

        return onnx.load_model_from_string(self.SerializeToString())

    def __repr__(self) -> str:
        return f"<tenon.Model of {self.nodes_after} nodes, from {self.nodes_before}>"


def _load(
    load: Callable[[str | bytes, NativeOptions], _native.Model],
    model: Source,
    output: Path | None,
    given: Options,
) -> Model:
    options = native_options(given)
    native = load(native_source(model), options)
    if output is not None:
        native.save(output)
    return Model(native, options)


def optimize(model: Source, output: Path | None = None, **options: "Unpack[Options]") -> Model:
    """Gives a smaller model that any runtime can run, and saves it to `output` if that is given."""
    return _load(_native.optimize, model, output, options)


def infer_shapes(model: Source, output: Path | None = None, **options: "Unpack[Options]") -> Model:
    """Gives the same graph with a shape for every tensor, and saves it as `optimize` does."""
    return _load(_native.infer_shapes, model, output, options)


def explain(model: Source, tensor: str | None = None, **options: "Unpack[Options]") -> str:
    """Says why a tensor has its shape, or else why shapes are unknown."""
    return infer_shapes(model, **options).explain(tensor)


def info(model: Source, **options: "Unpack[Options]") -> ModelInfo:
    """Counts parameters, FLOPs and peak activation memory, as formulas where dims are open."""
    return infer_shapes(model, **options).info()


def diff(
    first: Source, second: Source, tolerance: float = 1e-3, **options: "Unpack[Options]"
) -> Difference:
    """Compares two models, and runs both on any `inputs` and on random ones of many kinds."""
    sources = native_source(first), native_source(second)
    before, after, *rest = _native.diff(*sources, native_options(options), tolerance)
    return Difference(ModelStats(*before), ModelStats(*after), *rest)
