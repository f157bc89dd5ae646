#include "transformers/passes/passes.h"

#include "graph/graph.h"
#include "transformers/lowering/lowerings.h"

namespace tenon::core {

// Each has a file of its name in this folder. They are declared here, not in a header, so that a
// new one does not recompile the others.
Transformer BroadcastElimination();
Transformer CastLikeResolution();
Transformer CastMerging();
Transformer ChannelFolding();
Transformer ClipMerging();
Transformer CommonSubexpressionElimination();
Transformer ConcatCancelling();
Transformer ConcatMerging();
Transformer ConstantFolding();
Transformer ConstantSharing();
Transformer DeadCodeElimination();
Transformer EmptyPartElimination();
Transformer ExpandTargetFolding();
Transformer FunctionInlining();
Transformer GainFolding();
Transformer GatherViewMerging();
Transformer GeluFusion();
Transformer GemmFusion();
Transformer GemmTransposeFolding();
Transformer HardSigmoidFusion();
Transformer HardSwishFusion();
Transformer IdentityElimination();
Transformer IfInlining();
Transformer NegationElimination();
Transformer NeutralOperandElimination();
Transformer NoOpElimination();
Transformer NormalizationFusion();
Transformer PadFolding();
Transformer ReciprocalFolding();
Transformer ReduceViewMerging();
Transformer ReshapeTargetFolding();
Transformer ScaleFolding();
Transformer SequenceResolution();
Transformer SizeSharing();
Transformer SizeSimplification();
Transformer SliceElimination();
Transformer SliceMerging();
Transformer SplitFusion();
Transformer TransposeMerging();
Transformer TransposeUnfolding();
Transformer UnusedOutputElimination();
Transformer ViewHoisting();
Transformer ViewMerging();

static std::vector<Pass> PortablePasses() {
  return {
      // First, so that no other transformer spends time, or the growth budget, on dead code.
      {Level::kBasic, DeadCodeElimination()},
      // Early, since no other transformer looks into a function, or should into an untaken branch.
      {Level::kBasic, FunctionInlining()},
      {Level::kBasic, IfInlining()},
      // Before folding, which would make a second copy of a weight that only passes through.
      {Level::kBasic, IdentityElimination()},
      {Level::kBasic, NoOpElimination()},
      {Level::kBasic, SliceElimination()},
      {Level::kBasic, ConstantFolding()},
      {Level::kBasic, CastLikeResolution()},
      {Level::kBasic, EmptyPartElimination()},
      {Level::kBasic, SequenceResolution()},
      {Level::kBasic, NegationElimination()},
      {Level::kBasic, NeutralOperandElimination()},
      {Level::kBasic, UnusedOutputElimination()},
      // Before any size is shared, so that one which is not needed at all gains no other reader.
      {Level::kBasic, ReshapeTargetFolding()},
      {Level::kBasic, ExpandTargetFolding()},
      {Level::kBasic, BroadcastElimination()},
      {Level::kBasic, SizeSharing()},
      // Nodes are twins only once they read the same constants.
      {Level::kBasic, ConstantSharing()},
      {Level::kBasic, CommonSubexpressionElimination()},
      // After those, since what it saves depends on who else reads a size.
      {Level::kBasic, SizeSimplification()},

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
}

const std::vector<Pass>& BuiltinPasses() {
  static const auto& passes = *new std::vector<Pass>([] {
    std::vector<Pass> all = PortablePasses();
    for (Transformer& lowering : Lowerings()) all.push_back({Level::kAll, std::move(lowering)});
    return all;
  }());
  return passes;
}

}  // namespace tenon::core
