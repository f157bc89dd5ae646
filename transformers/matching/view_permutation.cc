#include "transformers/matching/view_permutation.h"

#include "absl/algorithm/container.h"
#include "graph/operators/axes.h"
#include "graph/operators/channels.h"
#include "transformers/matching/prediction.h"

namespace tenon::core {
namespace {

Dims Reordered(const Dims& dims, const Ints& perm) {
  Dims reordered;
  for (const int64_t axis : perm) reordered.push_back(dims[axis]);
  return reordered;
}

Ints WithoutOnes(const Ints& axes, const Dims& dims) {
  Ints others;
  absl::c_copy_if(axes, std::back_inserter(others), [&](int64_t axis) { return dims[axis] != 1; });
  return others;
}

// Runs of axes of two shapes that hold the same elements.
struct Group {
  Ints near;
  Ints far;
};

// The shortest such runs, with no axis of 1. Nothing if they are not known.
std::optional<std::vector<Group>> GroupAxes(const Dims& near, const Dims& far) {
  const Ints far_axes = WithoutOnes(AllAxes(static_cast<int>(far.size())), far);
  std::vector<Group> groups;
  const auto* next = far_axes.begin();
  Ints run;
  for (const int64_t axis : WithoutOnes(AllAxes(static_cast<int>(near.size())), near)) {
    run.push_back(axis);
    const Dim size = Product(Reordered(near, run));
    Dim product = 1;
    const auto* last = std::find_if(next, far_axes.end(), [&](int64_t other) {
      return SurelyEqual(product = product * far[other], size);
    });
    if (last == far_axes.end()) continue;
    groups.push_back({std::exchange(run, {}), Ints(next, last + 1)});
    next = last + 1;
  }
  return run.empty() && next == far_axes.end() ? std::optional(groups) : std::nullopt;
}

// The order of the axes of `far`, but those of 1, that moves the elements as `perm` does in `near`.
std::optional<Ints> Carry(const Dims& near, const Ints& perm, const Dims& far) {
  const std::optional<std::vector<Group>> groups = GroupAxes(near, far);
  if (!groups) return std::nullopt;
  const Ints moved = WithoutOnes(perm, near);
  Ints carried;
  for (absl::Span<const int64_t> rest = moved; !rest.empty();) {
    const auto group = absl::c_find_if(*groups, [&](const Group& g) {
      return absl::c_equal(g.near, rest.subspan(0, g.near.size()));
    });
    if (group == groups->end()) return std::nullopt;
    absl::c_copy(group->far, std::back_inserter(carried));
    rest.remove_prefix(group->near.size());
  }
  return carried;
}

// An axis of 1 may go anywhere. It goes where a Transpose beside `value` would put it, or else
// stays behind its neighbour, which a Tile may be about to repeat.
Ints PlaceOnes(Ints order, const Value* value, const Rewriter& rewriter) {
  const Dims& dims = *rewriter.fact(value).shape;
  const std::optional<Ints> before = PermutationOf(value->producer(), rewriter);
  const std::optional<Ints> after = value->has_one_use()
                                        ? PermutationOf(&(*value->uses().begin()).user(), rewriter)
                                        : std::nullopt;
  if (before && WithoutOnes(Inverse(*before), dims) == order) return Inverse(*before);
  if (after && WithoutOnes(*after, dims) == order) return *after;
  for (int64_t axis = 0; axis < std::ssize(dims); ++axis) {
    if (dims[axis] == 1)
      order.insert(axis == 0 ? order.begin() : absl::c_find(order, axis - 1) + 1, axis);
  }
  return order;
}

// Whether a Reshape gives `to` from `from` once its target is put in this order.
bool MayReorderTarget(const Node& reshape, const Dims& from, const Dims& to, const Ints& order,
                      const Rewriter& rewriter) {
  if (!reshape.Is("Reshape")) return false;
  const std::optional<Dims> entries = rewriter.fact(reshape.input(1)).Elements();
  if (!entries || entries->size() != order.size()) return false;
  Fact target = Fact::OfTensor(DType::kInt64, Dims{std::ssize(order)});
  absl::c_copy(Reordered(*entries, order), std::back_inserter(target.contents));
  const Fact x = Fact::OfTensor(DType::kFloat, from);
  const std::optional<Dims> predicted = Predict(reshape.op(), {&x, &target}, rewriter).shape;
  return predicted && SurelySame(*predicted, to);
}

}  // namespace

std::optional<PermutedNode> PermuteView(const Node& view, const Value* value, const Ints& perm,
                                        const Rewriter& rewriter) {
  const bool is_input = value == view.input(0);
  const Value* other = is_input ? view.output(0) : view.input(0);
  const std::optional<Ints> order =
      Carry(*rewriter.fact(value).shape, perm, *rewriter.fact(other).shape);
  if (!order) return std::nullopt;
  PermutedNode permuted{.original = &view,
                        .input_perm = perm,
                        .output_perm = perm,
                        .attributes = view.op().attributes()};
  (is_input ? permuted.output_perm : permuted.input_perm) = PlaceOnes(*order, other, rewriter);
  const Dims from = Reordered(*rewriter.fact(view.input(0)).shape, permuted.input_perm);
  const Dims to = Reordered(*rewriter.fact(view.output(0)).shape, permuted.output_perm);
  permuted.view = PlanView(from, to, rewriter);
  if (permuted.view) return permuted;
  if (!MayReorderTarget(view, from, to, permuted.output_perm, rewriter)) return std::nullopt;
  permuted.lists.push_back({.input = 1, .order = permuted.output_perm});
  return permuted;
}

}  // namespace tenon::core
