// Takes nodes from their own opset to the model's, upwards or downwards.
//
//   at 17   Unsqueeze<axes = [0]>(x) of opset 11  ->  Unsqueeze(x, [0])
//   at 13   Shape<start = 2>(x) of opset 15       ->  Slice(Shape(x), [2], [rank])
#pragma once

#include "transformers/conversion/builder.h"

namespace tenon::core {

// Fails if the model's opset cannot express it.
StatusOr<ValueList> ConvertOpset(const Draft& draft, Builder& b);

// What must hold of the inputs for this opset to express the model. With `allowzero`, onnxruntime
// works out a -1 beside a dim of 0, which the standard forbids and no older Reshape can do.
std::vector<Constraint> FindAssumptionsFor(int opset, const Inference& inference);

// Gives the model this opset, and an IR version to match. The nodes that do not mean the same there
// keep their own, until OpsetConversion has rewritten them.
void StartOpsetConversion(int opset, Model& model, const Inference& inference);
inline bool AwaitsConversion(const Node& node, int opset) {
  return node.op().domain().empty() && node.op().opset() != opset;
}

// Such a model loads if its operators mean the same in kFirstOpset.
inline bool IsBeforeFirstOpset(const Model& model) {
  return model.opset() > 0 && model.opset() < kFirstOpset;
}

Transformer OpsetConversion();
// Inlines the model's functions, and the bodies that standard operators have been given.
Transformer BodyInlining();

}  // namespace tenon::core
