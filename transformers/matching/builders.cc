#include "transformers/matching/builders.h"

#include "absl/algorithm/container.h"
#include "transformers/matching/constants.h"

namespace tenon::core {

Attributes With(Attributes attributes, Attribute attribute) {
  std::erase_if(attributes, [&](const Attribute& old) { return old.name == attribute.name; });
  attributes.push_back(std::move(attribute));
  return attributes;
}

const Value* Remake(const Node& node, absl::Span<const Value* const> inputs, Rewriter& rewriter) {
  return rewriter.Make(node.op().type(), inputs, node.op().attributes());
}

const Value* MakeFolded(std::string_view op_type, absl::Span<const Value* const> inputs,
                        Attributes attributes, Rewriter& rewriter) {
  std::vector<Tensor> tensors;
  for (const Value* input : inputs) {
    if (const Tensor* tensor = ConstantOf(input)) tensors.push_back(*tensor);
  }
  Tensor folded;
  if (tensors.size() == inputs.size()) folded = Computed(op_type, tensors, attributes, rewriter);
  return folded ? rewriter.Constant(std::move(folded))
                : rewriter.Make(op_type, inputs, std::move(attributes));
}

const Value* Permuted(const Value* x, const Ints& perm, Rewriter& rewriter) {
  if (absl::c_is_sorted(perm)) return x;
  return rewriter.Make("Transpose", {x}, {{"perm", perm}});
}

}  // namespace tenon::core
