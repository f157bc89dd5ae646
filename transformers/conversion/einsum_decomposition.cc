#include "transformers/conversion/einsum_decomposition.h"

#include "absl/algorithm/container.h"
#include "graph/operators/einsum.h"

namespace tenon::core {
namespace {

// The label of an axis of 1 that only makes a matrix of a vector.
constexpr int64_t kNoLabel = -1;

struct Labelled {
  int64_t AxisOf(int64_t label) const { return absl::c_find(labels, label) - labels.begin(); }
  bool Has(int64_t label) const { return absl::c_linear_search(labels, label); }

  // With these labels, which include its own. Any other gets an axis of 1.
  const Value* Arranged(const Ints& wanted, Builder& b) const {
    Ints perm;
    Ints added;
    for (int64_t axis = 0; axis < wanted.size(); ++axis)
      Has(wanted[axis]) ? perm.push_back(AxisOf(wanted[axis])) : added.push_back(axis);
    return b.Unsqueeze(b.Transpose(value, perm), added);
  }

  Labelled SummedDownTo(const Ints& kept, Builder& b) const {
    Labelled sum{value};
    Ints axes;
    for (int64_t axis = 0; axis < labels.size(); ++axis)
      absl::c_linear_search(kept, labels[axis]) ? sum.labels.push_back(labels[axis])
                                                : axes.push_back(axis);
    if (!axes.empty()) sum.value = b("ReduceSum", {value, b.List(axes)}, "keepdims", 0);
    return sum;
  }

  const Value* value;
  Ints labels;
};

// One label that is not `kept` is summed by a MatMul, over which all but two others broadcast.
Labelled Multiply(const Labelled& x, const Labelled& y, const Ints& kept, Builder& b) {
  Ints labels = x.labels;
  absl::c_copy_if(y.labels, std::back_inserter(labels), [&](int64_t l) { return !x.Has(l); });
  const auto take_last = [&](absl::FunctionRef<bool(int64_t)> fits) {
    const auto found = std::find_if(labels.rbegin(), labels.rend(), fits);
    const int64_t label = found == labels.rend() ? kNoLabel : *found;
    if (label != kNoLabel) labels.erase(absl::c_find(labels, label));
    return label;
  };
  const auto size_in = [&](const Labelled& side, int64_t label) {
    return b.fact(b.Size(side.value, side.AxisOf(label))).Scalar();
  };
  const int64_t inner = take_last([&](int64_t l) {
    return x.Has(l) && y.Has(l) && !absl::c_linear_search(kept, l) &&
           SurelyEqual(size_in(x, l), size_in(y, l));
  });
  if (inner == kNoLabel) return {b("Mul", {x.Arranged(labels, b), y.Arranged(labels, b)}), labels};
  const int64_t row = take_last([&](int64_t l) { return !y.Has(l); });
  const int64_t column = take_last([&](int64_t l) { return !x.Has(l); });
  const auto ending_in = [&](int64_t first, int64_t second) {
    Ints all = labels;
    all.insert(all.end(), {first, second});
    return all;
  };
  return {
      b("MatMul", {x.Arranged(ending_in(row, inner), b), y.Arranged(ending_in(inner, column), b)}),
      ending_in(row, column)};
}

}  // namespace

StatusOr<ValueList> SpellEinsum(const Draft& d, Builder& b) {
  Ints ranks;
  for (const Value* input : d.inputs) {
    ASSIGN_OR_RETURN(ranks.emplace_back(), b.RankOf(input));
  }
  ASSIGN_OR_RETURN(const Equation equation, ParseEquation(d.op.String("equation", ""), ranks));
  Labelled product{};
  for (size_t i = 0; i < d.inputs.size(); ++i) {
    const Labelled factor{d.inputs[i], equation.inputs[i]};
    if (absl::c_any_of(factor.labels,
                       [&](int64_t l) { return absl::c_count(factor.labels, l) > 1; }))
      return Unsupported("it takes a diagonal");
    Ints kept = equation.output;
    for (const Ints& later : absl::MakeSpan(equation.inputs).subspan(i + 1))
      kept.insert(kept.end(), later.begin(), later.end());
    product = (i == 0 ? factor : Multiply(product, factor, kept, b)).SummedDownTo(kept, b);
  }
  return ValueList{product.Arranged(equation.output, b)};
}

}  // namespace tenon::core
