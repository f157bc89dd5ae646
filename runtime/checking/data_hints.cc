#include "runtime/checking/data_hints.h"

#include <cmath>

#include "absl/algorithm/container.h"
#include "graph/operators/axes.h"
#include "graph/operators/traits.h"
#include "kernels/base/convert.h"

namespace tenon::core {
namespace {

constexpr int64_t kMaxConstantSize = 8;
// Of each kind.
constexpr size_t kMaxHints = 256;
// Ordinary sizes are below this range, and a test above it would not fit in memory.
constexpr int64_t kLeastBound = 5;
constexpr int64_t kGreatestBound = 1 << 20;

template <class List, class T>
void AddOnce(List& list, const T& item) {
  if (list.size() < kMaxHints && !absl::c_linear_search(list, item)) list.push_back(item);
}

// The size of the axis that input `i` indexes, or unknown.
Dim TableOf(const Node& node, size_t i, const ModelView::Inputs& inputs, const ModelView& view) {
  const auto dim_of = [&](size_t table, int64_t axis) {
    if (table >= inputs.size() || !inputs[table]) return Dim::Unknown();
    const Fact& fact = view.fact(inputs[table]);
    const StatusOr<int> resolved = ResolveAxis(axis, std::max(fact.rank(), 0));
    return resolved.ok() ? (*fact.shape)[*resolved] : Dim::Unknown();
  };
  if (node.Is("com.microsoft.EmbedLayerNormalization") && i < 2) return dim_of(2 + 2 * i, 0);
  const std::string_view type = node.op().type();
  if (i != 1 || !(type.starts_with("Gather") || type.starts_with("Scatter"))) return {};
  return type.ends_with("ND") ? Min(dim_of(0, 0), dim_of(0, -1))
                              : dim_of(0, node.op().Int("axis", 0));
}

bool PassesOnIntegers(const Node& node, size_t i) {
  return node.Is("Concat") || (node.Is("Where") && i > 0) ||
         (i == 0 && (HasTrait(node.op(), Trait::kView) || node.Is("Cast") || node.Is("Expand") ||
                     node.Is("Gather") || node.Is("Slice") || node.Is("Transpose")));
}

}  // namespace

void DataHints::Add(absl::Span<const Node* const> nodes, const ModelView& view) {
  const auto add_dims = [&](const Value* value) {
    ForEachDim(view.fact(value), [&](const Dim& dim) {
      if (!dim.is_constant() && dim.is_exact()) AddOnce(dims_, dim);
    });
  };
  for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) {
    const ModelView::Inputs inputs = view.inputs(**node);
    AddUsage(**node, inputs, view);
    absl::c_for_each((*node)->outputs(), add_dims);
    // A shape's numbers are not bounds.
    if (HasTrait((*node)->op(), Trait::kView) || (*node)->Is("Expand") || (*node)->Is("Concat"))
      continue;
    for (const Value* input : inputs) {
      if (input) AddConstants(view.fact(input));
    }
    for (const Attribute& attribute : (*node)->op().attributes()) {
      if (const auto* real = std::get_if<float>(&attribute.value); real && std::isfinite(*real))
        AddOnce(constants_, *real);
    }
  }
}

void DataHints::AddModel(const Inference& inference) {
  std::vector<const Node*> nodes;
  ForEachNode(inference.model().graph(), [&](const Node& node) { nodes.push_back(&node); });
  Add(nodes, ModelView(inference));
}

void DataHints::AddConstants(const Fact& fact) {
  if (std::ssize(fact.contents) > kMaxConstantSize || fact.dtype == DType::kString ||
      (fact.constant && fact.constant->size() > kMaxConstantSize))
    return;
  const Tensor tensor = fact.AsTensor();
  if (!tensor) return;
  for (const double element : Convert(tensor, DType::kDouble).value_or(Tensor()).ToDoubles()) {
    if (std::isfinite(element)) AddOnce(constants_, element);
    if (IsInteger(fact.dtype) && std::abs(element) <= kGreatestBound)
      AddOnce(integers_, static_cast<int64_t>(std::abs(element)));
  }
}

void DataHints::AddUsage(const Node& node, const ModelView::Inputs& inputs, const ModelView& view) {
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!inputs[i] || inputs[i]->is_constant() || !IsInteger(view.fact(inputs[i]).dtype)) continue;
    Usage found =
        PassesOnIntegers(node, i) ? UsageOf(node.output(0)) : Usage{TableOf(node, i, inputs, view)};
    if (HasTrait(node.op(), Trait::kComparison) && inputs.size() == 2) {
      const Dim other = view.fact(inputs[1 - i]).Scalar();
      if (other.is_constant()) found.compared.push_back(other.offset());
    }
    Usage& usage = usages_[inputs[i]];
    if (!usage.table.is_known() || SurelyAtMost(found.table, usage.table))
      usage.table = found.table;
    for (const int64_t constant : found.compared) AddOnce(usage.compared, constant);
  }
}

DataHints::Usage DataHints::UsageOf(const Value* value) const {
  const auto found = usages_.find(value);
  return found == usages_.end() ? Usage() : found->second;
}

Ints DataHints::Bounds() const {
  Ints bounds = integers_;
  for (const Dim& dim : dims_) {
    Symbols symbols;
    AddSymbols(dim, symbols);
    Sample others;
    for (const Symbol* symbol : symbols) others.Set(*symbol, kLeastBound);
    for (const Symbol* symbol : symbols) {
      for (const int64_t size : Breakpoints(dim, *symbol, others)) AddOnce(bounds, size);
    }
  }
  const auto is_out_of_range = [](int64_t size) {
    return size < kLeastBound || size > kGreatestBound;
  };
  bounds.erase(std::remove_if(bounds.begin(), bounds.end(), is_out_of_range), bounds.end());
  absl::c_sort(bounds);
  return bounds;
}

}  // namespace tenon::core
