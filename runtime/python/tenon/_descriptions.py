"""What a session or a model says of itself."""

from dataclasses import dataclass

from . import _native
from ._errors import InvalidArgument


@dataclass(frozen=True)
class NodeArg:
    """A tensor's name, its type as in "tensor(float)", and its shape.

    Each dim is a number, a name or an expression over names, or None. As in onnxruntime, the shape
    is empty for a scalar and also for an unknown rank, which `ranked` tells apart.
    """

    name: str
    type: str
    shape: list[int | str | None]
    ranked: bool


@dataclass(frozen=True)
class ModelMetadata:
    producer_name: str
    domain: str
    version: int
    description: str
    graph_name: str
    graph_description: str
    custom_metadata_map: dict[str, str]


def describe(name: str, native: _native.Type) -> NodeArg:
    text = f"tensor({_native.dtype_name(native.dtype)})"
    if native.key:
        text = f"map({_native.dtype_name(native.key)},{text})"
    if native.is_sequence or native.is_map_sequence:
        text = f"seq({text})"
    elif not native.is_tensor and not native.key:
        text = "unknown"
    shape = native.shape if native.is_tensor else None
    text = f"optional({text})" if native.is_optional else text
    return NodeArg(name, text, shape or [], shape is not None)


def describe_all(ports: list[_native.Port]) -> list[NodeArg]:
    return [describe(port.name, port.type) for port in ports]


def declared_interface(source: str | bytes) -> tuple[list[NodeArg], list[NodeArg]] | None:
    """The inputs and the outputs, or None for what is no model."""
    try:
        inputs, outputs = _native.read_interface(source)
    except InvalidArgument:
        return None
    return describe_all(inputs), describe_all(outputs)
