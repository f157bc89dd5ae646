#include "transformers/pipeline/passes.h"

namespace tenon::core {

// Each transformer has a file of its name. It is declared here, not in a header, so that a new one
// does not recompile the others.
#define PASS(level, function)            \
  [] {                                   \
    extern Transformer function();       \
    Pass pass{Level::level, function()}; \
    pass.transformer.name = #function;   \
    return pass;                         \
  }()

const std::vector<Pass>& BuiltinPasses() {
  static const auto& passes = *new std::vector<Pass>{
      PASS(kBasic, DeadCodeElimination),
      PASS(kBasic, FunctionInlining),
      PASS(kBasic, IfInlining),
      PASS(kBasic, LoopUnrolling),
      PASS(kBasic, IdentityElimination),
      PASS(kBasic, NoOpElimination),
      PASS(kBasic, SliceElimination),
      PASS(kBasic, ScatterElimination),
      PASS(kBasic, ConstantFolding),
      PASS(kBasic, CastLikeResolution),
      PASS(kBasic, FillFolding),
      PASS(kBasic, EmptyPartElimination),
      PASS(kBasic, SequenceResolution),
      PASS(kBasic, NegationElimination),
      PASS(kBasic, IdempotenceElimination),
      PASS(kBasic, NeutralOperandElimination),
      PASS(kBasic, UnusedOutputElimination),
      PASS(kBasic, ReshapeTargetFolding),
      PASS(kBasic, ExpandTargetFolding),
      PASS(kBasic, ResizeTargetFolding),
      PASS(kBasic, BroadcastElimination),
      PASS(kBasic, SizeSharing),
      PASS(kBasic, ConstantSharing),
      PASS(kBasic, CommonSubexpressionElimination),
      PASS(kBasic, SizeSimplification),
      PASS(kBasic, CastMerging),
      PASS(kBasic, ClipMerging),
      PASS(kBasic, RequantizationElimination),
      PASS(kBasic, ConcatCancelling),
      PASS(kBasic, ConcatMerging),
      PASS(kBasic, TransposeMerging),
      PASS(kBasic, TransposeUnfolding),
      PASS(kBasic, ViewMerging),
      PASS(kBasic, ViewHoisting),
      PASS(kBasic, GatherViewMerging),
      PASS(kBasic, ReduceViewMerging),
      PASS(kBasic, SliceMerging),
      PASS(kBasic, SplitFusion),
      PASS(kExtended, GeluFusion),
      PASS(kExtended, HardSigmoidFusion),
      PASS(kExtended, HardSwishFusion),
      PASS(kExtended, NormalizationFusion),
      PASS(kExtended, LogSoftmaxFusion),
      PASS(kExtended, ShuffleFusion),
      PASS(kExtended, RotaryEmbeddingFusion),
      PASS(kExtended, TransposePropagation),
      PASS(kExtended, GainFolding),
      PASS(kExtended, ReciprocalFolding),
      PASS(kExtended, PadFolding),
      PASS(kExtended, GemmFusion),
      PASS(kExtended, GemmTransposeFolding),
      PASS(kExtended, ChannelFolding),
      PASS(kExtended, ScaleFolding),
      PASS(kExtended, InputScaleFolding),
      PASS(kExtended, ConstantReassociation),
      PASS(kAll, AttentionFusion),
      PASS(kAll, CacheFusion),
      PASS(kAll, RotaryFusion),
      PASS(kAll, SwishFusion),
      PASS(kAll, QuantizedExpansion),
      PASS(kAll, IntegerProductLowering),
      PASS(kAll, ProductLowering),
      PASS(kAll, WeightFormatFusion),
      PASS(kAll, GatherHoisting),
      PASS(kAll, WeightDequantization),
      PASS(kAll, LayoutCancelling),
      PASS(kAll, LayoutPropagation),
      PASS(kAll, PoolHoisting),
      PASS(kAll, EpilogueFusion),
      PASS(kAll, WinogradSelection),
      PASS(kAll, DepthwiseFusion),
  };
  return passes;
}

absl::Span<const Ordering> PassOrderings() {
  static constexpr Ordering kOrderings[] = {
      {"DeadCodeElimination", "FunctionInlining ConstantFolding",
       "dead code must not cost time or the budget for weights"},
      {"FunctionInlining IfInlining", "IdentityElimination ConstantFolding",
       "the others do not look into functions, and should not into untaken branches"},
      {"IdentityElimination NoOpElimination SliceElimination", "ConstantFolding",
       "folding would copy a weight that only passes through"},
      {"ReshapeTargetFolding ExpandTargetFolding ResizeTargetFolding BroadcastElimination",
       "SizeSharing", "a size that is not needed must not gain another reader"},
      {"ConstantSharing", "CommonSubexpressionElimination",
       "nodes are equal only once they read the same constants"},
      {"SizeSharing CommonSubexpressionElimination", "SizeSimplification",
       "what it saves depends on who else reads a size"},
      {"ConcatCancelling", "ConcatMerging",
       "after merging, the parts of a Split are no Concat of their own"},
      {"TransposeMerging", "ViewMerging", "a Transpose that has a partner may become a Reshape"},
      {"TransposeUnfolding", "ViewMerging", "a merged view may start from a less suitable shape"},
      {"SliceMerging", "SplitFusion", "a Slice in a Split cannot be merged"},
      {"GeluFusion HardSigmoidFusion HardSwishFusion NormalizationFusion",
       "GainFolding ReciprocalFolding GemmFusion ChannelFolding ScaleFolding InputScaleFolding "
       "ConstantReassociation",
       "the folds would take pieces out of whole formulas"},
      {"NormalizationFusion RotaryEmbeddingFusion", "TransposePropagation",
       "a formula is fused only along the last axis"},
      {"ChannelFolding", "InputScaleFolding", "the layer before takes a shift even if it pads"},
      {"GemmFusion", "ChannelFolding", "folding would copy a bias that Gemm takes as it is"},
      {"AttentionFusion RotaryFusion SwishFusion", "ProductLowering EpilogueFusion",
       "the lowerings would take pieces out of whole formulas"},
      {"IntegerProductLowering", "WeightDequantization ProductLowering",
       "they would leave the product to run on floats"},
      {"ProductLowering", "WeightFormatFusion", "it works on what that makes"},
      {"WeightFormatFusion GatherHoisting", "WeightDequantization",
       "weights that can stay small must not become floats"},
      {"EpilogueFusion WinogradSelection", "DepthwiseFusion", "they do not look into a block"},
  };
  return kOrderings;
}

}  // namespace tenon::core
