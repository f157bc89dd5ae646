"""The few things that are done to a ModelProto, with the package onnx."""

import contextlib
import importlib.util
import os
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from . import _native
from ._arrays import Array
from ._errors import InvalidArgument, Unsupported

if TYPE_CHECKING:
    import onnx


def require_onnx(what: str) -> None:
    if importlib.util.find_spec("onnx") is None:
        raise Unsupported(f"{what} needs the package onnx")


def all_graphs(graph: "onnx.GraphProto") -> Iterator["onnx.GraphProto"]:
    """The graph, and then its subgraphs at every depth."""
    yield graph
    for attribute in (attribute for node in graph.node for attribute in node.attribute):
        for subgraph in [attribute.g] if attribute.HasField("g") else attribute.graphs:
            yield from all_graphs(subgraph)


def replace_initializers(encoded: bytes, arrays: Mapping[str, Array]) -> bytes:
    """Gives initializers of the main graph other elements, of the same type and shape."""
    import onnx

    _native.read_interface(encoded)  # says why, if it is no model
    model = onnx.load_model_from_string(encoded)
    stored = {tensor.name: tensor for tensor in model.graph.initializer}
    for name, array in arrays.items():
        if name not in stored:
            raise InvalidArgument(f"the model's main graph has no initializer '{name}'")
        tensor = onnx.numpy_helper.from_array(array, name)
        old, new = (
            f"{_native.dtype_name(t.data_type)}{list(t.dims)}" for t in (stored[name], tensor)
        )
        if old != new:
            raise InvalidArgument(f"the initializer '{name}' is {old}, and its new value is {new}")
        stored[name].CopyFrom(tensor)
    replaced: bytes = model.SerializeToString()
    return replaced


def save_with_external_data(model: "onnx.ModelProto", path: str, name: str, threshold: int) -> None:
    """Moves each weight of at least `threshold` bytes to the file `name` beside the model."""
    import onnx

    if os.path.isabs(name) or os.pardir in name.split(os.sep):
        raise InvalidArgument(f"the file of the weights must be in the model's folder, not {name}")
    # onnx would append to it.
    with contextlib.suppress(FileNotFoundError):
        os.remove(os.path.join(os.path.dirname(path), name))
    for tensor in (tensor for graph in all_graphs(model.graph) for tensor in graph.initializer):
        if tensor.HasField("raw_data") and len(tensor.raw_data) >= threshold:
            onnx.external_data_helper.set_external_data(tensor, name)
    onnx.save(model, path)
