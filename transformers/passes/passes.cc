#include "transformers/passes/passes.h"

namespace tenon {

// Each has a file of its name in this folder. They are declared here, not in a header, so that a
// new one does not recompile the others.
Transformer BroadcastElimination();
Transformer CastLikeResolution();
Transformer CommonSubexpressionElimination();
Transformer ConstantFolding();
Transformer ConstantSharing();
Transformer DeadCodeElimination();
Transformer EmptyPartElimination();
Transformer ExpandTargetFolding();
Transformer FunctionInlining();
Transformer IdentityElimination();
Transformer IfInlining();
Transformer NegationElimination();
Transformer NeutralOperandElimination();
Transformer NoOpElimination();
Transformer ReshapeTargetFolding();
Transformer SequenceResolution();
Transformer SizeSharing();
Transformer SizeSimplification();
Transformer SliceElimination();
Transformer UnusedOutputElimination();
std::vector<Pass> FusionPasses();

namespace {

std::vector<Pass> MakePasses() {
  std::vector<Pass> passes = {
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
      // Last, since what it saves depends on who else reads a size.
      {Level::kBasic, SizeSimplification()},
  };
  for (Pass& pass : FusionPasses()) passes.push_back(std::move(pass));
  return passes;
}

}  // namespace

const std::vector<Pass>& BuiltinPasses() {
  static const auto& passes = *new std::vector<Pass>(MakePasses());
  return passes;
}

}  // namespace tenon
