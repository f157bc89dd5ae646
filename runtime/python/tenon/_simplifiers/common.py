"""What `simplify` and `slim` both do."""

import math
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import _native
from .._arrays import Array, element_type
from .._errors import InvalidArgument, Unsupported
from .._model import Model
from .._options import Path, Source, native_source
from .._protos import all_graphs, save_with_external_data
from .._session import InferenceSession
from .._session_options import GraphOptimizationLevel, SessionOptions

if TYPE_CHECKING:
    import onnx

FILLS = ("random", "ones", "zeros", "arange")
_LEAST_EXTERNAL_BYTES = 1024


def load_graph(model: Source) -> "onnx.GraphProto":
    """Without its external weights."""
    import onnx

    if isinstance(model, onnx.ModelProto):
        return model.graph
    source = native_source(model)
    try:
        if isinstance(source, str):
            return onnx.load(source, load_external_data=False).graph
        return onnx.load_model_from_string(source).graph
    except Exception as error:  # each format has a parser with errors of its own
        raise InvalidArgument(f"cannot read the model: {error}") from None


def refuse(reasons: Mapping[str, tuple[object, str]]) -> None:
    """Each argument comes with whether it was asked for, and why it cannot be honoured."""
    for name, (is_asked, reason) in reasons.items():
        if is_asked:
            raise Unsupported(f"tenon cannot honour {name}: {reason}")


def transformers_for(
    names: Iterable[str] | None, table: Mapping[str, Sequence[str]], argument: str
) -> list[str]:
    """Translates the names of a peer's passes. tenon's own are taken too."""
    own = _native.transformer_names()
    transformers: list[str] = []
    for name in [names] if isinstance(names, str) else names or ():
        if name not in table and name not in own:
            raise InvalidArgument(
                f"{argument} takes the name of a transformer or one of {', '.join(table)}, "
                f"not {name!r}"
            )
        transformers += table.get(name, [name])
    return transformers


def _constant_sizes(graph: "onnx.GraphProto") -> Iterator[tuple[str, int]]:
    from onnx.helper import tensor_dtype_to_np_dtype

    for inner in all_graphs(graph):
        tensors = {tensor.name: tensor for tensor in inner.initializer}
        for node in (node for node in inner.node if node.op_type == "Constant"):
            tensors.update((node.output[0], a.t) for a in node.attribute if a.HasField("t"))
        for name, tensor in tensors.items():
            yield name, math.prod(tensor.dims) * tensor_dtype_to_np_dtype(tensor.data_type).itemsize


def require_small_folds(
    model: Source, result: "onnx.ModelProto", limit: int, argument: str
) -> None:
    """Raises if a tensor that the model computes has become a constant above the limit."""
    graph = load_graph(model)
    nodes = [node for inner in all_graphs(graph) for node in inner.node]
    computed = {name for node in nodes if node.op_type != "Constant" for name in node.output}
    # A fold may have lost its name, and then its size gives it away.
    old_sizes = {size for _, size in _constant_sizes(graph)}
    for name, size in _constant_sizes(result.graph):
        if size > limit and (name in computed or size not in old_sizes):
            raise Unsupported(
                f"tenon cannot honour {argument}: it folds '{name}' into {size} bytes; "
                "raise the limit, or skip constant folding"
            )


def save_apart(model: "onnx.ModelProto", path: Path) -> None:
    """With its weights in `<path>.data`, which leaves the model without them."""
    name = f"{os.path.basename(path)}.data"
    save_with_external_data(model, os.fspath(path), name, _LEAST_EXTERNAL_BYTES)


def _filled(shape: Sequence[int], dtype: Any, fill: str, random: np.random.Generator) -> Array:
    if fill == "random":
        values = random.random(shape)
    elif fill == "arange":
        values = np.arange(math.prod(shape), dtype=np.float64).reshape(shape)
    else:
        values = np.full(shape, float(fill == "ones"))
    return values.astype(str if np.dtype(dtype).hasobject else dtype)


def _is_close(old: Any, new: Any, rtol: float, atol: float) -> bool:
    if isinstance(old, list):
        return len(old) == len(new) and all(
            _is_close(a, b, rtol, atol) for a, b in zip(old, new, strict=True)
        )
    if not isinstance(old, np.ndarray):
        return bool(old == new)
    if old.shape != new.shape or old.dtype.kind in "biuO":
        return np.array_equal(old, new)
    return np.allclose(new.astype(complex), old.astype(complex), rtol, atol, equal_nan=True)


def agree(
    original: Source,
    result: "Model | onnx.ModelProto",
    *,
    data: Mapping[str, object],
    shapes: Mapping[str, Sequence[Any]],
    rtol: float,
    atol: float,
    rounds: int = 1,
    fill: str = "random",
    original_shapes: Mapping[str, Sequence[int | str | None]] | None = None,
) -> bool:
    """Runs both models as they are. Inputs without data are filled, with 1 for each open dim."""

    def open_session(model: Source, **more: Any) -> InferenceSession:
        level = GraphOptimizationLevel.ORT_DISABLE_ALL
        options = SessionOptions(graph_optimization_level=level, log_severity_level=3, **more)
        return InferenceSession(model, options)

    before = open_session(original, input_shapes=dict(original_shapes or {}))
    after = open_session(result)
    inputs = {port.name: port for port in after.get_inputs()}
    for name in sorted({*data, *shapes} - inputs.keys()):
        raise InvalidArgument(f"the model has no input '{name}'; it has {', '.join(inputs)}")
    outputs = [port.name for port in after.get_outputs()]
    random = np.random.default_rng(0)
    for _ in range(rounds):
        feeds = dict(data)
        for port in before.get_inputs():
            if port.name not in feeds:
                dims = shapes.get(port.name, port.shape)
                sizes = [1 if dim is None or isinstance(dim, str) else dim for dim in dims]
                dtype = element_type(before._input_types[port.name].dtype)
                feeds[port.name] = _filled(sizes, dtype, fill, random)
        expected = before.run(outputs, feeds)
        actual = after.run(outputs, {name: feeds[name] for name in inputs})
        if not _is_close(expected, actual, rtol, atol):
            return False
    return True
