"""A session with the habits of onnxruntime that its clients rely on."""

import dataclasses

from .. import _native, _session
from .._descriptions import NodeArg, declared_interface
from .._options import NativeOptions

# onnxruntime's optimizers, where a transformer of another name does the same.
_TRANSFORMERS = {
    "CastChainElimination": ["CastMerging"],
    "CastElimination": ["NoOpElimination"],
    "ConvActivationFusion": ["EpilogueFusion"],
    "ConvAddFusion": ["ChannelFolding"],
    "ConvBNFusion": ["ChannelFolding"],
    "ConvMulFusion": ["ChannelFolding"],
    "DoubleQDQPairsRemover": ["RequantizationElimination"],
    "EliminateDropout": ["NoOpElimination"],
    "EliminateIdentity": ["IdentityElimination"],
    "EliminateSlice": ["SliceElimination"],
    "ExpandElimination": ["NoOpElimination"],
    "FastGeluFusion": ["GeluFusion"],
    "FuseReluClip": ["ClipMerging"],
    "GatherSliceToSplitFusion": ["SplitFusion"],
    "GeluFusionL1": ["GeluFusion"],
    "GeluFusionL2": ["GeluFusion"],
    "GemmActivationFusion": ["EpilogueFusion"],
    "GemmTransposeFusion": ["GemmTransposeFolding"],
    "LayerNormFusion": ["NormalizationFusion"],
    "LayerNormFusionL1": ["NormalizationFusion"],
    "LayerNormFusionL2": ["NormalizationFusion"],
    "MatMulAddFusion": ["GemmFusion"],
    "MatMulScaleFusion": ["ScaleFolding", "InputScaleFolding"],
    "MatMul_BatchNormalization_Fusion": ["ChannelFolding"],
    "MatmulTransposeFusion": ["GemmTransposeFolding"],
    "NotWhereFusion": ["NegationElimination"],
    "Pad_Fusion": ["PadFolding"],
    "QDQSelectorActionTransformer": ["IntegerProductLowering"],
    "QuickGeluFusion": ["SwishFusion"],
    "ReshapeFusion": ["ReshapeTargetFolding"],
    "SimplifiedLayerNormFusion": ["NormalizationFusion"],
    "TransposeOptimizer": ["TransposeMerging", "TransposePropagation"],
}


def _as_declared(output: NodeArg, declared: NodeArg) -> NodeArg:
    if not declared.ranked or (output.ranked and len(declared.shape) != len(output.shape)):
        return output
    inferred = output.shape if output.ranked else declared.shape
    shape = [
        new if isinstance(new, int) or old is None else old
        for old, new in zip(declared.shape, inferred, strict=True)
    ]
    return dataclasses.replace(output, shape=shape, ranked=True)


class InferenceSession(_session.InferenceSession):
    """Its outputs keep the dim names that the model declares, which clients look up or evaluate.

    A dim to override or an optimizer to disable may be one that does not exist.
    """

    def _configure(self, source: str | bytes, disabled: list[str]) -> NativeOptions:
        self._model_bytes = source if isinstance(source, bytes) else None
        inputs, self._declared_outputs = declared_interface(source) or ([], [])
        names = {dim for declared in inputs for dim in declared.shape}
        dims = {name: size for name, size in self._sess_options.dims.items() if name in names}
        known = {*_native.transformer_names(), *(t.name for t in self._sess_options.transformers)}
        ours = {own for name in disabled for own in _TRANSFORMERS.get(name, [name])}
        return self._sess_options._to_native(sorted(ours & known), dims)

    def get_outputs(self) -> list[NodeArg]:
        declared = {output.name: output for output in self._declared_outputs}
        outputs = super().get_outputs()
        return [_as_declared(output, declared.get(output.name, output)) for output in outputs]
