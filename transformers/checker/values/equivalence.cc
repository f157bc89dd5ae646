#include "transformers/checker/values/equivalence.h"

#include "absl/algorithm/container.h"
#include "graph/operators/traits.h"
#include "transformers/checker/values/region.h"

namespace tenon::core {
namespace {

constexpr int kMaxDepth = 2;

bool SurelySame(absl::Span<const Dim> a, absl::Span<const Dim> b) {
  return absl::c_equal(a, b, [](const Dim& x, const Dim& y) {
    return x.is_known() && (x == y || SurelyEqual(x, y));
  });
}

bool HaveOneShape(const Fact& a, const Fact& b) {
  return a.is_tensor() && b.is_tensor() && a.dtype == b.dtype && a.shape && b.shape &&
         SurelySame(*a.shape, *b.shape);
}

class Prover {
 public:
  Prover(const Transaction& transaction, const ModelView& past, Effort effort)
      : transaction_(transaction), past_(past), present_(past.inference()), effort_(effort) {}

  // `a` is of the past, and `b` of the present.
  bool AreEqual(const Value* a, const Value* b, int depth) const {
    if (!a || !b) return a == b;
    if (IsSameValue(a, b) || HaveEqualElements(a, b)) return true;
    if (depth == kMaxDepth) return false;
    const bool through_views =
        effort_ == Effort::kQuick && HaveOneShape(past_.fact(a), present_.fact(b));
    a = Source(a, past_, through_views);
    b = Source(b, present_, through_views);
    return IsSameValue(a, b) || AreEqualNodes(*a, *b, depth);
  }

  bool IsEvaluation(const Value& a, const Value& b) const {
    const auto& [node, outputs] = transaction_.evaluation();
    if (!node || a.producer() != node || !b.is_constant()) return false;
    const Tensor& result = outputs[a.index()];
    return b.tensor()->bytes().data() == result.bytes().data() &&
           b.tensor()->dtype() == result.dtype() && b.tensor()->shape() == result.shape();
  }

  bool IsInlining(const Value& a, const Value& b) const {
    const Graph* body = transaction_.inlined();
    if (!body || a.producer() != body->owner()) return false;
    const Value* result = past_.inputs(body->return_node())[a.index()];
    if (result != &b && (result->role() != Value::Role::kInput || &result->graph() != body))
      return false;
    if (body->is_callee()) return true;
    const Dim condition = past_.fact(past_.inputs(*body->owner())[0]).Scalar();
    return !condition.MayBe(body->notes().attribute == "then_branch" ? 0 : 1);
  }

 private:
  bool IsSameValue(const Value* a, const Value* b) const {
    return a == b && !(a->producer() && past_.WasEdited(*a->producer()));
  }

  bool HaveEqualElements(const Value* a, const Value* b) const {
    const Fact& was = past_.fact(a);
    const Fact& is = present_.fact(b);
    if (!HaveOneShape(was, is)) return false;
    if (absl::c_linear_search(*was.shape, 0)) return true;
    if (!HasKnownElements(was) || !HasKnownElements(is)) return false;
    return was.constant || is.constant ? was.AsTensor() == is.AsTensor()
                                       : SurelySame(was.contents, is.contents);
  }

  // Goes up through the edited nodes that pass on their first input.
  const Value* Source(const Value* value, const ModelView& view, bool through_views) const {
    while (const Node* node = value->index() == 0 ? value->producer() : nullptr) {
      const Value* input = node->num_inputs() > 0 ? view.inputs(*node)[0] : nullptr;
      const DType dtype = view.fact(value).dtype;
      const bool passes_on = node->Is("Identity") ||
                             (through_views && HasTrait(node->op(), Trait::kView)) ||
                             ((node->Is("Cast") || node->Is("CastLike")) &&
                              view.fact(input).dtype == dtype && BitWidth(dtype) >= 16);
      if (!passes_on || !past_.WasEdited(*node)) break;
      value = input;
    }
    return value;
  }

  bool AreEqualNodes(const Value& a, const Value& b, int depth) const {
    const Node* x = a.producer();
    const Node* y = b.producer();
    if (!x || !y || a.index() != b.index() || x->num_outputs() != y->num_outputs() ||
        x->op().name() != y->op().name() || x->op().schema() != y->op().schema() ||
        !absl::c_is_permutation(x->op().attributes(), y->op().attributes()) ||
        !x->subgraphs().empty() || IsUnknownOperator(*x) || DrawsRandomly(*x, past_))
      return false;
    const ModelView::Inputs old_inputs = past_.inputs(*x);
    ModelView::Inputs new_inputs = present_.inputs(*y);
    const auto are_equal = [&](const Value* p, const Value* q) {
      return AreEqual(p, q, depth + 1);
    };
    if (absl::c_equal(old_inputs, new_inputs, are_equal)) return true;
    absl::c_reverse(new_inputs);
    return HasTrait(x->op(), Trait::kCommutative) &&
           absl::c_equal(old_inputs, new_inputs, are_equal);
  }

  const Transaction& transaction_;
  const ModelView& past_;
  const ModelView present_;
  const Effort effort_;
};

}  // namespace

bool AreProvablyEqual(const Replacement& replacement, const Transaction& transaction,
                      const ModelView& past, Effort effort) {
  const Prover prover(transaction, past, effort);
  const auto& [old_value, new_value] = replacement;
  return prover.IsEvaluation(*old_value, *new_value) || prover.IsInlining(*old_value, *new_value) ||
         prover.AreEqual(old_value, new_value, 0);
}

}  // namespace tenon::core
