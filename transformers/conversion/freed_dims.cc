#include "transformers/conversion/freed_dims.h"

#include "absl/algorithm/container.h"
#include "transformers/matching/prediction.h"
#include "transformers/matching/views.h"

namespace tenon::core {

bool FreedDims::AreIn(const Dim& dim) const {
  bool found = false;
  ForEachSymbol(dim, [&](const Symbol& symbol) { found |= old_sizes_.contains(symbol.name); });
  return found;
}

bool FreedDims::AreIn(absl::Span<const Dim> dims) const {
  return absl::c_any_of(dims, [&](const Dim& dim) { return AreIn(dim); });
}

Dim FreedDims::At(const Dim& dim, absl::FunctionRef<int64_t(int64_t)> size) const {
  if (!AreIn(dim)) return dim;
  return Substitute(dim, [&](const Symbol& symbol) {
    if (symbol.is_opaque()) return Dim::Unknown();
    const auto old = old_sizes_.find(symbol.name);
    return old == old_sizes_.end() ? now_.constraints().Simplified(symbol.input)
                                   : Dim(size(old->second));
  });
}

Dim FreedDims::Old(const Dim& dim) const { return At(dim, std::identity()); }

Dims FreedDims::Old(Dims dims) const {
  for (Dim& dim : dims) dim = Old(dim);
  return dims;
}

std::optional<Dims> FreedDims::OldShape(const Node& node, const Rewriter& rewriter) const {
  const Fact& before = before_.fact(node.output(0));
  if (before.StaticShape()) return before.shape;
  std::vector<Fact> facts(node.num_inputs());
  Operands::Inputs inputs(node.num_inputs());
  for (int i = 0; i < node.num_inputs(); ++i) {
    if (!node.input(i)) continue;
    inputs[i] = &(facts[i] = now_.fact(node.input(i)));
    ForEachDim(facts[i], [&](Dim& dim) { dim = Old(dim); });
  }
  std::optional<Dims> shape = Predict(node.op(), inputs, rewriter).shape;
  return shape && std::ranges::all_of(*shape, &Dim::is_known) ? shape : std::nullopt;
}

std::string FreedDims::FindBakedSize(const Node& node) const {
  const Inference::NodeReport& report = now_.report(node);
  if (!report.failure.ok()) return std::string(report.failure.message());
  for (const Condition& condition : report.requirements) {
    if (!AreIn({condition.a, condition.b}) || condition.relation == Condition::kAtMost ||
        !condition.a.is_exact() || !condition.b.is_exact())
      continue;
    // A network with strides may take only multiples of some number, or only one more than those.
    const auto holds_at = [&](int64_t offset) {
      const auto size = [&](int64_t old) {
        return 101 * (old - offset) + offset + (old == offset);
      };
      return Decide({At(condition.a, size), condition.relation, At(condition.b, size)}) == true;
    };
    if (!holds_at(0) && !holds_at(1)) return "it requires " + ToString(condition);
  }
  return "";
}

const Value* FreedDims::MakeSize(Dim size, const Value* x, Builder& b) const {
  std::vector<std::pair<const Value*, int>> factors;
  const auto divide = [&](const Value* source) {
    for (int axis = 0; axis < b.fact(source).rank(); ++axis) {
      const Dim dim = (*b.fact(source).shape)[axis];
      if (dim.is_constant() || !ExactQuotient(size, dim).is_known()) continue;
      size = ExactQuotient(size, dim);
      factors.emplace_back(source, axis);
    }
  };
  divide(x);
  absl::c_for_each(now_.model().graph().inputs(), divide);
  if (!size.is_constant()) return nullptr;
  const Value* product = factors.empty() || size != 1 ? b.List({size.offset()}) : nullptr;
  for (const auto& [source, axis] : factors) {
    const Value* factor = b.Slice(b("Shape", {source}), 0, axis, axis + 1);
    product = product ? b("Mul", {factor, product}) : factor;
  }
  return product;
}

const Value* FreedDims::MakeReshape(const Value* x, const Dims& to, Builder& b,
                                    const Value* old_target) const {
  const Dims from = b.fact(x).shape.value_or(Dims());
  if (const std::optional<View> view = PlanView(from, to, b.rewriter()))
    return MakeView(*view, x, b.rewriter());
  ValueList entries;
  bool has_rest = false;
  for (int axis = 0; axis < to.size(); ++axis) {
    const Value* entry = MakeSize(to[axis], x, b);
    if (!entry && old_target && !AreIn(to[axis])) entry = b.Slice(old_target, 0, axis, axis + 1);
    if (!entry && std::exchange(has_rest, true)) return nullptr;
    entries.push_back(entry ? entry : b.List({-1}));
  }
  return b("Reshape", {x, b.Concat(entries, 0)});
}

void CommitRepair(Transaction& transaction) {
  if (transaction.is_empty()) return;
  transaction.FinishEdits();
  transaction.Propagate();
  transaction.Commit();
}

}  // namespace tenon::core
