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

namespace {

// Pruning is bounded, so a long chain may leave dead nodes. They must not be merged all over again
// before DeadCodeElimination has its turn.
Transformer UnlessDead(Transformer transformer) {
  transformer.apply = [apply = std::move(transformer.apply)](const Node& node, Rewriter& rewriter) {
    return node.is_used() ? apply(node, rewriter) : Decline("it is dead");
  };
  return transformer;
}

}  // namespace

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

      {Level::kBasic, UnlessDead(CastMerging())},
      {Level::kBasic, UnlessDead(ClipMerging())},
      // Before ConcatMerging, after which the parts of a Split are no longer a Concat of their own.
      {Level::kBasic, UnlessDead(ConcatCancelling())},
      {Level::kBasic, UnlessDead(ConcatMerging())},
      // Before ViewMerging, which may turn a Transpose that has a partner into a Reshape.
      {Level::kBasic, UnlessDead(TransposeMerging())},
      // Before ViewMerging, after which its first view may start from a less suitable shape.
      {Level::kBasic, UnlessDead(TransposeUnfolding())},
      {Level::kBasic, UnlessDead(ViewMerging())},
      {Level::kBasic, UnlessDead(ViewHoisting())},
      {Level::kBasic, UnlessDead(GatherViewMerging())},
      {Level::kBasic, UnlessDead(ReduceViewMerging())},
      // Before SplitFusion, after which a Slice can no longer be merged.
      {Level::kBasic, UnlessDead(SliceMerging())},
      {Level::kBasic, UnlessDead(SplitFusion())},

      // Whole formulas come first, since the folds below would take pieces out of them.
      {Level::kExtended, UnlessDead(GeluFusion())},
      {Level::kExtended, UnlessDead(HardSigmoidFusion())},
      {Level::kExtended, UnlessDead(HardSwishFusion())},
      {Level::kExtended, UnlessDead(NormalizationFusion())},
      {Level::kExtended, UnlessDead(GainFolding())},
      {Level::kExtended, UnlessDead(ReciprocalFolding())},
      {Level::kExtended, UnlessDead(PadFolding())},
      // Before ChannelFolding, which would make a copy of a bias that Gemm can take as it is.
      {Level::kExtended, UnlessDead(GemmFusion())},
      {Level::kExtended, UnlessDead(GemmTransposeFolding())},
      {Level::kExtended, UnlessDead(ChannelFolding())},
      {Level::kExtended, UnlessDead(ScaleFolding())},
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
