// Makes nodes, in whichever way the model's opset spells them.
#pragma once

#include <string_view>

#include "transformers/rewriting/rewriter.h"

namespace tenon::core {

// `attributes` with this one in the place of any of its name.
Attributes With(Attributes attributes, Attribute attribute);

// The same operator and attributes over other inputs.
const Value* Remake(const Node& node, absl::Span<const Value* const> inputs, Rewriter& rewriter);

// A constant if all the inputs are, or else a node.
const Value* MakeFolded(std::string_view op_type, absl::Span<const Value* const> inputs,
                        Attributes attributes, Rewriter& rewriter);

// `x` itself if the axes stay in order.
const Value* Permuted(const Value* x, const Ints& perm, Rewriter& rewriter);

// A Squeeze, an Unsqueeze or a Split of `x`. Its list is the attribute `name` before opset 13, and
// its second input from then on.
inline const Node& MakeWithList(std::string_view op_type, const Value* x, std::string name,
                                const Ints& list, Rewriter& rewriter, Attributes attributes = {},
                                int num_outputs = 1) {
  std::vector<const Value*> inputs = {x};
  if (rewriter.opset() < 13) {
    attributes.push_back({std::move(name), list});
  } else {
    inputs.push_back(rewriter.Constant(Tensor::Vector<int64_t>(list)));
  }
  return rewriter.MakeNode(op_type, inputs, std::move(attributes), num_outputs);
}

}  // namespace tenon::core
