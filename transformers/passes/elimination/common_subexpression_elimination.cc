// Merges nodes that apply one operator to the same inputs.
#include "absl/algorithm/container.h"
#include "absl/hash/hash.h"
#include "graph/operators/traits.h"
#include "transformers/rewriting/rewriter.h"

namespace tenon::core {
namespace {

// A node is hashed again whenever an input changes, so a wide one must not cost its width.
constexpr int kMaxHashedInputs = 32;

// Nothing is known of what an operator with neither a schema nor a rule may do.
bool IsPure(const Node& node) {
  const Op& op = node.op();
  return !HasTrait(op, Trait::kRandom) && node.subgraphs().empty() && (op.schema() || FindRule(op));
}

bool Commutes(const Node& node) {
  return node.num_inputs() == 2 && HasTrait(node.op(), Trait::kCommutative);
}

// The input, with those of a commutative operator in a fixed order.
const Value* Operand(const Node& node, int i, bool commutes) {
  return node.input(commutes && node.input(1)->id() < node.input(0)->id() ? 1 - i : i);
}

size_t Hash(const Node& node) {
  size_t hash = absl::HashOf(node.op().name(), node.num_inputs());
  for (const Attribute& attribute : node.op().attributes()) hash += Hash(attribute);
  const bool commutes = Commutes(node);
  for (int i = 0; i < std::min(node.num_inputs(), kMaxHashedInputs); ++i)
    hash = absl::HashOf(hash, Operand(node, i, commutes));
  return hash;
}

bool AreTwins(const Node& a, const Node& b, const Rewriter& rewriter) {
  if (a.op().name() != b.op().name() || a.num_inputs() != b.num_inputs()) return false;
  const bool commutes = Commutes(a);
  for (int i = 0; i < a.num_inputs(); ++i) {
    if (Operand(a, i, commutes) != Operand(b, i, commutes)) return false;
  }
  // A type that only a declaration gives may be known of one and not of the other.
  const auto match = [&](const Value* x, const Value* y) {
    return x->is_omitted() == y->is_omitted() && rewriter.fact(x).dtype == rewriter.fact(y).dtype;
  };
  return absl::c_equal(a.outputs(), b.outputs(), match) &&
         std::ranges::is_permutation(a.op().attributes(), b.op().attributes());
}

Outcome Eliminate(const Node& node, Rewriter& rewriter) {
  if (!IsPure(node)) return Decline("two runs of it may differ");
  // Two outputs of a graph could not share it, since ONNX's Identity takes no maps.
  if (rewriter.fact(node.output(0)).key != DType::kUnknown) return Decline("it makes maps");
  const size_t key = Hash(node);
  const auto is_twin = [&](const Value& value) {
    return value.producer() && AreTwins(node, *value.producer(), rewriter);
  };
  if (const Value* earlier = rewriter.index().Find(key, node, is_twin))
    return rewriter.Replace(node, earlier->producer()->outputs());
  if (const Value* later = rewriter.index().File(key, *node.output(0), is_twin))
    return rewriter.Replace(*later->producer(), node.outputs());
  return Decline("no other node computes the same");
}

}  // namespace

Transformer CommonSubexpressionElimination() {
  return {"Merges nodes that apply one operator to the same inputs", {}, Eliminate};
}

}  // namespace tenon::core
