#include "transformers/conversion/batch_layout.h"

#include "absl/algorithm/container.h"
#include "graph/operators/axes.h"

namespace tenon::core {

Dim BatchPlace::Rounds(const Dims& shape) const { return Product(shape, 0, axis) * outer; }

std::vector<BatchPlace> Batch::PlacesIn(const Dims& old, const Dim& rounds) const {
  std::vector<BatchPlace> places;
  for (int axis = 0; axis < old.size(); ++axis) {
    const Dim outer = ExactQuotient(rounds, Product(old, 0, axis));
    if (ExactQuotient(old[axis], outer * old_size).is_known()) places.push_back({axis, outer});
  }
  // An axis of its own is best, and the last axis, which holds features, is worst.
  absl::c_stable_sort(places, [&](const BatchPlace& a, const BatchPlace& b) {
    const auto order = [&](const BatchPlace& place) {
      return std::tuple(old[place.axis] != old_size, place.axis + 1 == old.size(),
                        place.outer != 1);
    };
    return order(a) < order(b);
  });
  return places;
}

Dims Batch::Grown(Dims old, const BatchPlace& place) const {
  old[place.axis] = ExactQuotient(old[place.axis], old_size) * size;
  return old;
}

const Value* Batch::Put(const Value* x, const BatchPlace& from, const Dims& old,
                        const BatchPlace& to, Builder& b, const Value* old_target) const {
  const Dim before = from.Rounds(b.fact(x).shape.value_or(Dims()));
  const Dim after = to.Rounds(old);
  const auto swap = [&](const Dim& first, const Dim& second, const Dim& rounds) {
    if (!x || before == after || rounds == 1) return;
    x = freed.MakeReshape(x, {first, second, ExactQuotient(Product(old), rounds)}, b);
    if (x) x = b.Transpose(x, {1, 0, 2});
  };
  swap(before, size, before);
  swap(size, after, after);
  return x ? freed.MakeReshape(x, Grown(old, to), b, old_target) : nullptr;
}

const Value* Batch::Repeat(const Value* x, const BatchPlace& place, const Value* like,
                           Builder& b) const {
  const Dims old = b.fact(x).shape.value_or(Dims());
  const bool is_alone = old[place.axis] == old_size;
  const Dim rounds = place.Rounds(old);
  const int axis = is_alone ? place.axis : 1;
  if (!is_alone)
    x = freed.MakeReshape(x, {rounds, old_size, ExactQuotient(Product(old), rounds * old_size)}, b);
  if (!x) return nullptr;
  if (old_size > 1) x = b.Slice(x, axis, 0, 1);
  ValueList counts = {freed.MakeSize(size, like, b)};
  if (axis > 0) counts.insert(counts.begin(), b.List(Ints(axis, 1)));
  if (const int rest = b.fact(x).rank() - axis - 1; rest > 0)
    counts.push_back(b.List(Ints(rest, 1)));
  x = b(b.rewriter().Has("Expand") ? "Expand" : "Tile", {x, b.Concat(counts, 0)});
  return freed.MakeReshape(x, Grown(old, place), b);
}

}  // namespace tenon::core
