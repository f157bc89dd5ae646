"""`simplify`, with onnxsim's arguments."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal

from .._errors import InvalidArgument
from .._model import optimize
from .._options import Path, Shapes, Source
from .._protos import all_graphs
from .._providers import Providers, other_providers
from .common import (
    FILLS,
    agree,
    load_graph,
    refuse,
    require_small_folds,
    save_apart,
    transformers_for,
)

if TYPE_CHECKING:
    import onnx

Dim = int | str | None

_LATEST_OPSET = 29
_RTOL, _ATOL = 1e-4, 1e-5
# A fold may be larger than its inputs only up to this size.
_LARGEST_GROWTH = 64 << 10

_SHAPE_FOLDS = ["ConstantFolding", "SizeSimplification"]
# onnxsim's optimizers, each with the transformers that do its work.
_TRANSFORMERS = {
    "eliminate_common_subexpression": ["CommonSubexpressionElimination", "SizeSharing"],
    "eliminate_consecutive_idempotent_ops": ["IdempotenceElimination", "ViewMerging"],
    "eliminate_deadend": ["DeadCodeElimination"],
    "eliminate_duplicate_initializer": ["ConstantSharing"],
    "eliminate_identity": ["IdentityElimination"],
    "eliminate_if_with_const_cond": ["IfInlining"],
    "eliminate_nop_cast": ["NoOpElimination"],
    "eliminate_nop_concat": ["NoOpElimination"],
    "eliminate_nop_dropout": ["NoOpElimination"],
    "eliminate_nop_expand": ["NoOpElimination", "BroadcastElimination"],
    "eliminate_nop_flatten": ["NoOpElimination"],
    "eliminate_nop_monotone_argmax": [],
    "eliminate_nop_pad": ["NoOpElimination"],
    "eliminate_nop_reshape": ["NoOpElimination"],
    "eliminate_nop_split": ["NoOpElimination"],
    "eliminate_nop_transpose": ["NoOpElimination"],
    "eliminate_nop_with_unit": ["NeutralOperandElimination"],
    "eliminate_shape_gather": _SHAPE_FOLDS,
    "eliminate_shape_op": _SHAPE_FOLDS,
    "eliminate_slice_after_shape": _SHAPE_FOLDS,
    "fuse_add_bias_into_conv": ["ChannelFolding"],
    "fuse_bn_into_conv": ["ChannelFolding"],
    "fuse_concat_into_reshape": ["ReshapeTargetFolding"],
    "fuse_consecutive_concats": ["ConcatMerging"],
    "fuse_consecutive_log_softmax": ["LogSoftmaxFusion"],
    "fuse_consecutive_reduce_unsqueeze": ["ReduceViewMerging"],
    "fuse_consecutive_slices": ["SliceMerging"],
    "fuse_consecutive_squeeze_unsqueeze": ["ViewMerging"],
    "fuse_consecutive_squeezes": ["ViewMerging"],
    "fuse_consecutive_transposes": ["TransposeMerging", "TransposePropagation"],
    "fuse_consecutive_unsqueezes": ["ViewMerging"],
    "fuse_matmul_add_bias_into_gemm": ["GemmFusion"],
    "fuse_pad_into_conv": ["PadFolding"],
    "fuse_pad_into_pool": ["PadFolding"],
    "fuse_qkv": [],
    "fuse_transpose_into_gemm": ["GemmTransposeFolding"],
    "nop": [],
    "rewrite_where": ["NegationElimination"],
}
_NEVER_SKIPPED = ("eliminate_unused_initializer", "extract_constant_to_initializer")


def _is_kept(dim: Dim) -> bool:
    return dim is not None and not isinstance(dim, str) and dim <= 0


def _declared_dims(value: "onnx.ValueInfoProto") -> list[Dim]:
    return [
        dim.dim_value if dim.HasField("dim_value") and dim.dim_value >= 0 else dim.dim_param or None
        for dim in value.type.tensor_type.shape.dim
    ]


def _resolve_input_shapes(model: Source, shapes: Mapping[Any, Sequence[Dim]]) -> Shapes:
    """Fills in the declared dim for each size below 1, and the only input's name for None."""
    if None not in shapes and not any(_is_kept(dim) for dims in shapes.values() for dim in dims):
        return shapes
    graph = load_graph(model)
    declared = {value.name: _declared_dims(value) for value in graph.input}
    required = sorted(declared.keys() - {tensor.name for tensor in graph.initializer})
    if None in shapes and len(required) != 1:
        raise InvalidArgument(f"a shape needs a name, since the model has the inputs {required}")
    resolved = {}
    for key, dims in shapes.items():
        name = required[0] if key is None else key
        old = dict(enumerate(declared.get(name, ())))
        resolved[name] = [old.get(axis) if _is_kept(dim) else dim for axis, dim in enumerate(dims)]
    return resolved


def _bytes_in(size: str, argument: str) -> int:
    found = re.fullmatch(r"(\d+(?:\.\d*)?) *([KMGT]?)B", str(size).strip().upper())
    if not found:
        raise InvalidArgument(f'{argument} is a size such as "1.5GB", not {size!r}')
    return int(float(found[1]) * (1 << 10 * ["", "K", "M", "G", "T"].index(found[2])))


def _outputs_without(model: Source, unused: Sequence[str] | None) -> list[str]:
    if not unused:
        return []
    names = [value.name for value in load_graph(model).output]
    for name in sorted({*unused} - {*names}):
        raise InvalidArgument(f"the model has no output '{name}'; it has {', '.join(names)}")
    kept = [name for name in names if name not in unused]
    if not kept:
        raise InvalidArgument("unused_output lists every output of the model")
    return kept


def _opset_number(target: int | str | None) -> int:
    if isinstance(target, str) and target != "latest":
        raise InvalidArgument(f'target_opset_version is a number or "latest", not {target!r}')
    return _LATEST_OPSET if isinstance(target, str) else target or 0


def _save(model: "onnx.ModelProto", path: Path, external_above: int) -> None:
    import onnx

    if model.ByteSize() <= external_above:
        onnx.save(model, os.fspath(path))
    else:
        save_apart(onnx.ModelProto.FromString(model.SerializeToString()), path)


def simplify(
    model: Source,
    check_n: int = 0,
    perform_optimization: bool = True,
    skip_fuse_bn: bool = False,
    overwrite_input_shapes: Mapping[Any, Sequence[Dim]] | None = None,
    test_input_shapes: Mapping[Any, Sequence[int]] | None = None,
    skipped_optimizers: Iterable[str] | None = None,
    skip_constant_folding: bool = False,
    skip_shape_inference: bool = False,
    input_data: Mapping[str, object] | None = None,
    dynamic_input_shape: bool = False,
    custom_lib: str | None = None,
    include_subgraph: bool | None = None,
    unused_output: Sequence[str] | None = None,
    tensor_size_threshold: str = "1.5GB",
    mutable_initializer: bool = False,
    *,
    initializers_as_constants: bool = True,
    inline_functions: bool = True,
    import_custom_schemas: bool = True,
    input_shapes: Mapping[Any, Sequence[int]] | None = None,
    target_opset_version: int | Literal["latest"] | None = None,
    extra_optimizers: Iterable[str] | None = None,
    custom_rewriter: object = None,
    function_rewrite_rules: object = None,
    check_rtol: float = _RTOL,
    check_atol: float = _ATOL,
    input_fill: str = "random",
    providers: Providers | None = None,
    gemm_fusion_backend: str = "ort_cpu",
    profile: str | None = None,
    ort_profile: str | None = None,
    merge_ort_profile: bool = False,
    output_path: Path | None = None,
    external_data_threshold: str = "100MB",
    range_opt: bool = False,
    certify: bool | None = None,
    check_hazards: bool = False,
    check_gradients: bool = False,
    gradient_precision: str = "fp32",
) -> tuple["onnx.ModelProto", bool]:
    """Optimizes a model as onnxsim's function of this name does, so it freezes initializers.

    The flag is false if the checker had to undo a rewrite, or if the result differs from the model
    on the inputs or by the tolerances that were given. With `check_n` above 0, the whole model is
    run before and after. In `overwrite_input_shapes`, 0 and -1 leave a dim as it is declared, and
    the key None stands for the only input. An argument that cannot be honoured raises Unsupported.
    """
    skipped = (
        [skipped_optimizers]
        if isinstance(skipped_optimizers, str)
        else [*(skipped_optimizers or ())]
    )
    has_own_rewrites = "its own rewrites are added through optimize(transformers=...)"
    no_profile, no_analysis = "it writes no such profile", "it has no such analysis"
    refuse(
        {
            "skip_shape_inference": (skip_shape_inference, "every rewrite is checked by shapes"),
            "custom_lib": (custom_lib, "operators are added through optimize(plugins=...)"),
            "include_subgraph=False": (
                include_subgraph is False and len([*all_graphs(load_graph(model))]) > 1,
                "it always optimizes subgraphs too",
            ),
            "initializers_as_constants=False": (
                not initializers_as_constants,
                "it leaves alone only those that are also inputs, with mutable_initializer=True",
            ),
            **{
                f"skipping {name}": (name in skipped, "it is part of loading")
                for name in _NEVER_SKIPPED
            },
            "extra_optimizers": (extra_optimizers, has_own_rewrites),
            "custom_rewriter": (custom_rewriter is not None, has_own_rewrites),
            "function_rewrite_rules": (function_rewrite_rules, has_own_rewrites),
            "providers": (other_providers(providers), "it folds constants on the CPU"),
            "gemm_fusion_backend": (gemm_fusion_backend != "ort_cpu", "it has one rule for Gemm"),
            "profile": (profile is not None, no_profile),
            "ort_profile": (ort_profile is not None, no_profile),
            "merge_ort_profile": (merge_ort_profile, no_profile),
            "range_opt": (range_opt, no_analysis),
            "certify": (certify, no_analysis),
            "check_hazards": (check_hazards, no_analysis),
            "check_gradients": (check_gradients, no_analysis),
            "gradient_precision": (gradient_precision != "fp32", no_analysis),
        }
    )
    if input_fill not in FILLS:
        raise InvalidArgument(f"input_fill is one of {', '.join(FILLS)}, not {input_fill!r}")
    fold_limit = _bytes_in(tensor_size_threshold, "tensor_size_threshold")
    external_above = _bytes_in(external_data_threshold, "external_data_threshold")
    skipped += ["fuse_bn_into_conv"] * skip_fuse_bn + ["ConstantFolding"] * skip_constant_folding
    skipped += ["FunctionInlining"] * (not inline_functions)
    shapes = _resolve_input_shapes(model, input_shapes or overwrite_input_shapes or {})

    result = optimize(
        model,
        level="extended" if perform_optimization else "basic",
        check="numeric" if check_n > 0 else "touched",
        disable=transformers_for(skipped, _TRANSFORMERS, "skipped_optimizers"),
        input_shapes=shapes,
        freeze_initializers=not mutable_initializer,
        outputs_only=_outputs_without(model, unused_output),
        opset=_opset_number(target_opset_version),
    )
    proto, ok = result.to_proto(), not result.violations
    if fold_limit < _LARGEST_GROWTH:
        require_small_folds(model, proto, fold_limit, "tensor_size_threshold")
    if (
        input_data
        or test_input_shapes
        or (check_rtol, check_atol, input_fill) != (_RTOL, _ATOL, "random")
    ):
        ok &= agree(
            model,
            result,
            data=input_data or {},
            shapes=_resolve_input_shapes(model, test_input_shapes or {}),
            rtol=check_rtol,
            atol=check_atol,
            rounds=max(check_n, 1),
            fill=input_fill,
            original_shapes=shapes,
        )
    if output_path is not None:
        _save(proto, output_path, external_above)
    return proto, ok
