#include "transformers/passes/passes.h"

namespace tenon {

// Each has a file of its name in this folder. They are declared here, not in a header, so that a
// new one does not recompile the others.
Transformer ConstantFolding();
Transformer DeadCodeElimination();
Transformer IdentityElimination();
Transformer SliceElimination();

std::vector<Pass> FusionPasses();

namespace {

std::vector<Pass> MakePasses() {
  std::vector<Pass> passes = {
      // First, so that no other transformer spends time, or the growth budget, on dead code.
      {Level::kBasic, DeadCodeElimination()},
      // Before folding, which would make a second copy of a weight that only passes through.
      {Level::kBasic, IdentityElimination()},
      {Level::kBasic, SliceElimination()},
      {Level::kBasic, ConstantFolding()},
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
