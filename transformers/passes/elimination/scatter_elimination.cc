// ScatterND(x, [[0], [1], ..., [N - 1]], updates) -> updates, for an x of N rows.
//
// This is how `x[:] = updates` is exported.
#include "graph/operators/axes.h"
#include "transformers/matching/prediction.h"
#include "transformers/matching/views.h"

namespace tenon::core {
namespace {

constexpr int kMaxViews = 4;

// Whether the elements are 0, 1, 2 and so on.
bool IsViewOfCount(const Value* indices, const Rewriter& rewriter) {
  const Node* node = rewriter.Inspect(indices);
  for (int i = 0; i < kMaxViews && node && IsView(*node, rewriter); ++i)
    node = rewriter.Inspect(node->input(0));
  return node && node->Is("Range") && rewriter.fact(node->input(0)).Scalar() == 0 &&
         rewriter.fact(node->input(2)).Scalar() == 1;
}

// Whether each tuple of indices is its own position among them.
bool ListsOwnPositions(const Tensor& indices) {
  const int depth = indices.rank() - 1;
  const Ints elements = indices.ToInts();
  for (int64_t i = 0; i < std::ssize(elements); ++i) {
    const int axis = static_cast<int>(i % depth);
    const int64_t size = indices.dim(axis);
    const int64_t position = i / depth / Product(indices.shape(), axis + 1, depth) % size;
    if (elements[i] != position && elements[i] != position - size) return false;
  }
  return true;
}

Outcome Eliminate(const Node& scatter, Rewriter& rewriter) {
  if (scatter.op().String("reduction", "none") != "none") return Decline("it reduces");
  const Fact& indices = rewriter.fact(scatter.input(1));
  const Fact& updates = rewriter.fact(scatter.input(2));
  const int depth = indices.rank() - 1;
  if (depth < 1 || indices.shape->back() != depth ||
      !SurelyAlike(updates, rewriter.fact(scatter.input(0))))
    return Decline("its updates are not known to have the shape of its data");
  const Tensor known = indices.AsTensor();
  if (known ? !ListsOwnPositions(known) : depth > 1 || !IsViewOfCount(scatter.input(1), rewriter))
    return Decline("its indices are not known to count through the data");
  if (!SaysAsMuch(updates, scatter.output(0), rewriter))
    return Decline("less would be known of its output");
  return rewriter.Replace(scatter.output(0), scatter.input(2));
}

}  // namespace

Transformer ScatterElimination() {
  return {
      "Replaces a ScatterND that overwrites everything by its updates", {"ScatterND"}, Eliminate};
}

}  // namespace tenon::core
