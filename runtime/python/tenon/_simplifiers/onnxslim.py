"""`slim`, with onnxslim's arguments."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from .._errors import InvalidArgument, logger
from .._model import Model, infer_shapes, optimize
from .._options import Path, Precision, Source
from .common import agree, refuse, require_small_folds, save_apart, transformers_for
from .interface_types import retype_interface

if TYPE_CHECKING:
    import onnx

# The tolerances of onnxslim's own check.
_RTOL, _ATOL = 1e-3, 1e-4
_PRECISIONS: dict[str, Precision] = {
    "fp16": "fp16",
    "float16": "fp16",
    "fp32": "fp32",
    "float32": "fp32",
}
# As numbers of ONNX's TensorProto.DataType.
_ELEMENT_TYPES = {"fp32": 1, "int32": 6, "bool": 9, "fp16": 10}

# onnxslim's patterns and groups, each with the transformers that do its work.
_PATTERNS = {
    "EliminationConcat": ["ConcatMerging"],
    "EliminationReshape": ["ViewMerging"],
    "EliminationReshapeAs": ["ReshapeTargetFolding", "SizeSimplification"],
    "EliminationSlice": ["SliceMerging"],
    "EliminationTranspose": ["TransposeMerging", "TransposePropagation"],
    "EliminationTransposeAsReshape": ["ViewMerging"],
    "EliminationTransposeViewTranspose": ["TransposePropagation", "TransposeUnfolding"],
    "EliminationUnsqueeze": ["ViewMerging"],
    "FusionConcatReshape": ["ReshapeTargetFolding"],
    "FusionConvAdd": ["ChannelFolding"],
    "FusionConvBN": ["ChannelFolding"],
    "FusionConvMul": ["ChannelFolding"],
    "FusionConvTransposeAdd": ["ChannelFolding"],
    "FusionConvTransposeBN": ["ChannelFolding"],
    "FusionConvTransposeMul": ["ChannelFolding"],
    "FusionGelu": ["GeluFusion"],
    "FusionGemm": ["GemmFusion"],
    "FusionGemmAdd": ["ChannelFolding", "GemmFusion"],
    "FusionGemmMul": ["ChannelFolding", "ScaleFolding"],
    "FusionPadConv": ["PadFolding"],
    "FusionReduce": ["ReduceViewMerging"],
}
_GROUPS = {
    "constant_folding": ["ConstantFolding"],
    "dead_node_elimination": [
        "IdentityElimination",
        "NeutralOperandElimination",
        "NoOpElimination",
        "SliceElimination",
    ],
    "graph_fusion": sorted({name for names in _PATTERNS.values() for name in names}),
    "subexpression_elimination": ["CommonSubexpressionElimination", "SizeSharing"],
    "weight_tying": ["ConstantSharing"],
}


def _listed(items: Iterable[str] | None) -> list[str]:
    return [items] if isinstance(items, str) else list(items or ())


def _read_shapes(given: Iterable[str] | Mapping[str, Sequence[int]] | None) -> dict[str, list[int]]:
    if isinstance(given, Mapping):
        return {name: list(shape) for name, shape in given.items()}
    shapes = {}
    for item in _listed(given):
        name, _, sizes = item.rpartition(":")
        try:
            shapes[name] = [int(size) for size in sizes.split(",")]
        except ValueError:
            name = ""
        if not name:
            raise InvalidArgument(f'a shape is written as in "x:1,3,224,224", not {item!r}')
    return shapes


def _read_tensors(given: Iterable[str] | None) -> dict[str, int | None]:
    """Each is a name, or a name and an element type as in "y:fp16". A name may hold a colon."""
    tensors: dict[str, int | None] = {}
    for item in _listed(given):
        name, _, suffix = item.rpartition(":")
        code = _ELEMENT_TYPES.get(suffix) if name else None
        tensors[name if code else item] = code
    return tensors


def _passes_check(
    original: Source, result: Model, shapes: Mapping[str, list[int]], items: list[str]
) -> bool:
    files = dict(item.rsplit(":", 1) for item in items if item.endswith(".npy") and ":" in item)
    sizes = _read_shapes([item for item in items if item.rpartition(":")[0] not in files])
    try:
        data = {name: np.load(path) for name, path in files.items()}
    except OSError as error:
        raise InvalidArgument(f"model_check_inputs: {error}") from None
    return agree(
        original, result, data=data, shapes=sizes, rtol=_RTOL, atol=_ATOL, original_shapes=shapes
    )


def _with_types(
    result: Model, given: Mapping[str, int | None], precision: Precision | None
) -> Model:
    """As in onnxslim, a new precision is also that of the inputs and the outputs."""
    types = {name: code for name, code in given.items() if code}
    if precision:
        floats = ("tensor(float)", "tensor(float16)")
        ports = [port for port in (*result.inputs, *result.outputs) if port.type in floats]
        types = {port.name: _ELEMENT_TYPES[precision] for port in ports} | types
        result = optimize(result, passes=["DeadCodeElimination"], precision=precision)
    if not types:
        return result
    return optimize(
        retype_interface(result.to_proto(), types),
        passes=["CastMerging", "NoOpElimination", "DeadCodeElimination"],
    )


def slim(
    model: Source,
    output_model: Path | None = None,
    *,
    input_shapes: Iterable[str] | Mapping[str, Sequence[int]] | None = None,
    inputs: Iterable[str] | None = None,
    outputs: Iterable[str] | None = None,
    dtype: str | None = None,
    skip_optimizations: Iterable[str] | None = None,
    skip_fusion_patterns: Iterable[str] | None = None,
    size_threshold: int | None = None,
    no_shape_infer: bool = False,
    model_check: bool = False,
    model_check_inputs: Iterable[str] | None = None,
    save_as_external_data: bool = False,
    inspect: bool = False,
    dump_to_disk: bool = False,
    verbose: bool = False,
) -> "onnx.ModelProto | None":
    """Optimizes a model as onnxslim's function of this name does, so it freezes initializers.

    Gives the result, or writes it to `output_model` and gives None. If the model check fails, it
    logs a warning, writes nothing and gives None. An argument that cannot be honoured raises
    Unsupported.
    """
    use_info = "tenon.info and tenon.diff describe models"
    refuse(
        {
            "a list of models": (isinstance(model, list), use_info),
            "inspect": (inspect, use_info),
            "dump_to_disk": (dump_to_disk, use_info),
            "no_shape_infer": (no_shape_infer, "every rewrite is checked by shapes"),
            f"dtype={dtype!r}": (dtype and dtype not in _PRECISIONS, "it has fp16 and fp32"),
        }
    )
    if save_as_external_data and not output_model:
        raise InvalidArgument("save_as_external_data needs an output_model")
    if model_check_inputs and not model_check:
        raise InvalidArgument("model_check_inputs needs model_check=True")
    groups = _listed(skip_optimizations)
    disabled = transformers_for(groups, _GROUPS, "skip_optimizations")
    disabled += transformers_for(skip_fusion_patterns, _PATTERNS, "skip_fusion_patterns")
    shapes = _read_shapes(input_shapes)
    new_inputs, new_outputs = _read_tensors(inputs), _read_tensors(outputs)

    # The shapes may be those of the new inputs.
    if new_inputs or new_outputs:
        model = infer_shapes(
            model, cut_at=new_inputs, outputs_only=new_outputs, freeze_initializers=True
        )
    result = optimize(
        model,
        level="basic" if "graph_fusion" in groups else "extended",
        check="numeric" if model_check else "touched",
        disable=disabled,
        input_shapes=shapes,
        freeze_initializers=True,
    )
    if verbose:
        for done in result.report.passes:
            if done.rewrites:
                print(f"{done.name}: {done.rewrites}")
        print(f"{result.nodes_before} nodes became {result.nodes_after}")
    if size_threshold:
        require_small_folds(model, result.to_proto(), int(size_threshold), "size_threshold")
    if model_check_inputs and not _passes_check(model, result, shapes, _listed(model_check_inputs)):
        logger.warning("the slimmed model's outputs differ from the original's")
        return None
    result = _with_types(result, new_inputs | new_outputs, _PRECISIONS[dtype] if dtype else None)

    if not output_model:
        return result.to_proto()
    if save_as_external_data:
        save_apart(result.to_proto(), output_model)
    else:
        result.save(os.fspath(output_model))
    return None
