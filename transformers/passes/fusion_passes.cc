// The transformers that merge chains of operators or fuse them into one.
#include "graph/graph.h"
#include "transformers/passes/passes.h"

namespace tenon {

Transformer CastMerging();
Transformer ChannelFolding();
Transformer ClipMerging();
Transformer ConcatCancelling();
Transformer ConcatMerging();
Transformer GainFolding();
Transformer GatherViewMerging();
Transformer GeluFusion();
Transformer GemmFusion();
Transformer GemmTransposeFolding();
Transformer HardSigmoidFusion();
Transformer HardSwishFusion();
Transformer NormalizationFusion();
Transformer PadFolding();
Transformer ReciprocalFolding();
Transformer ReduceViewMerging();
Transformer ScaleFolding();
Transformer SliceMerging();
Transformer SplitFusion();
Transformer TransposeMerging();
Transformer TransposeUnfolding();
Transformer ViewHoisting();
Transformer ViewMerging();

std::vector<Pass> FusionPasses() {
  std::vector<Pass> passes = {
      {Level::kBasic, CastMerging()},
      {Level::kBasic, ClipMerging()},
      // Before ConcatMerging, after which the parts of a Split are no longer a Concat of their own.
      {Level::kBasic, ConcatCancelling()},
      {Level::kBasic, ConcatMerging()},
      // Before ViewMerging, which may turn a Transpose that has a partner into a Reshape.
      {Level::kBasic, TransposeMerging()},
      // Before ViewMerging, after which its first view may start from a less suitable shape.
      {Level::kBasic, TransposeUnfolding()},
      {Level::kBasic, ViewMerging()},
      {Level::kBasic, ViewHoisting()},
      {Level::kBasic, GatherViewMerging()},
      {Level::kBasic, ReduceViewMerging()},
      // Before SplitFusion, after which a Slice can no longer be merged.
      {Level::kBasic, SliceMerging()},
      {Level::kBasic, SplitFusion()},

      // Whole formulas come first, since the folds below would take pieces out of them.
      {Level::kExtended, GeluFusion()},
      {Level::kExtended, HardSigmoidFusion()},
      {Level::kExtended, HardSwishFusion()},
      {Level::kExtended, NormalizationFusion()},
      {Level::kExtended, GainFolding()},
      {Level::kExtended, ReciprocalFolding()},
      {Level::kExtended, PadFolding()},
      // Before ChannelFolding, which would make a copy of a bias that Gemm can take as it is.
      {Level::kExtended, GemmFusion()},
      {Level::kExtended, GemmTransposeFolding()},
      {Level::kExtended, ChannelFolding()},
      {Level::kExtended, ScaleFolding()},
  };
  // Pruning is bounded, so a long chain may leave dead nodes. They must not be merged all over
  // again before DeadCodeElimination has its turn.
  for (Pass& pass : passes) {
    pass.transformer.apply = [apply = std::move(pass.transformer.apply)](const Node& node,
                                                                         Rewriter& rewriter) {
      return node.is_used() ? apply(node, rewriter) : Decline("it is dead");
    };
  }
  return passes;
}

}  // namespace tenon
