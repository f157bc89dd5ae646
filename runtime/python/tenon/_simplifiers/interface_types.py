"""Changes the element types of a model's inputs and outputs, by Casts inside it."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from .._errors import Unsupported
from .._protos import all_graphs

if TYPE_CHECKING:
    import onnx


def _rename_inside(graph: "onnx.GraphProto", old: str) -> str:
    """Everywhere but in the graph's own interface. Gives the new name."""
    graphs = list(all_graphs(graph))
    values = [value for inner in graphs[1:] for value in (*inner.input, *inner.output)]
    values += [value for inner in graphs for value in inner.value_info]
    tensors = [tensor for inner in graphs for tensor in inner.initializer]
    lists = [names for g in graphs for node in g.node for names in (node.input, node.output)]
    taken = {name for names in lists for name in names}
    taken |= {item.name for item in (*values, *graph.input)} | {item.name for item in tensors}
    new = f"{old}_uncast"
    while new in taken:
        new += "_"
    for names in lists:
        names[:] = [new if name == old else name for name in names]
    for items in (values, tensors):
        for item in items:
            item.name = new if item.name == old else item.name
    return new


def retype_interface(model: "onnx.ModelProto", types: Mapping[str, int]) -> "onnx.ModelProto":
    """In place. The types are numbers of ONNX's TensorProto.DataType."""
    from onnx.helper import make_node

    graph = model.graph
    inputs, outputs = {value.name for value in graph.input}, {value.name for value in graph.output}
    for value in (*graph.input, *graph.output):
        name, tensor = value.name, value.type.tensor_type
        if types.get(name, tensor.elem_type) == tensor.elem_type:
            continue
        if not value.type.HasField("tensor_type") or (name in inputs and name in outputs):
            raise Unsupported(
                f"'{name}' is no tensor, or is both input and output, so it keeps its type"
            )
        inner = _rename_inside(graph, name)
        if name in inputs:
            graph.node.insert(0, make_node("Cast", [name], [inner], to=tensor.elem_type))
        else:
            graph.node.append(make_node("Cast", [inner], [name], to=types[name]))
        tensor.elem_type = types[name]
    return model
