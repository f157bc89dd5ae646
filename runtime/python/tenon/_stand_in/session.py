"""A session with the habits of onnxruntime that its clients rely on."""

import dataclasses

from .. import _native, _session
from .._descriptions import NodeArg
from .._options import NativeOptions
from .._wire import Interface, Shape, read_interface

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


def _as_declared(output: NodeArg, declared: Shape | None) -> NodeArg:
    if declared is None or (output.ranked and len(declared) != len(output.shape)):
        return output
    inferred = output.shape if output.ranked else declared
    shape = [
        new if isinstance(new, int) or old is None else old
        for old, new in zip(declared, inferred, strict=True)
    ]
    return dataclasses.replace(output, shape=shape, ranked=True)


class InferenceSession(_session.InferenceSession):
    """Its outputs keep the dim names that the model declares, which clients look up or evaluate.

    A dim to override or an optimizer to disable may be one that does not exist.
    """

    def _configure(self, source: str | bytes, disabled: list[str]) -> NativeOptions:
        self._model_bytes = source if isinstance(source, bytes) else None
        interface = read_interface(source)
        self._declared = interface or Interface({}, {})
        dims = self._sess_options.dims
        if interface:
            names = {dim for shape in interface.inputs.values() for dim in shape}
            dims = {name: size for name, size in dims.items() if name in names}
        known = {*_native.transformer_names(), *(t.name for t in self._sess_options.transformers)}
        ours = {own for name in disabled for own in _TRANSFORMERS.get(name, [name])}
        return self._sess_options._to_native(sorted(ours & known), dims)

    def get_outputs(self) -> list[NodeArg]:
        declared = self._declared.outputs
        return [_as_declared(output, declared.get(output.name)) for output in super().get_outputs()]
