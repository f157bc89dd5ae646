// Smaller sizes for a region, so that testing a layer does not cost what running it does.
#pragma once

#include <optional>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "transformers/checker/size_solver.h"
#include "transformers/checker/values/region.h"

namespace tenon::core {

// The shape at these sizes, with `any` for each dim that they do not give. Nothing if the rank is
// unknown.
std::optional<Shape> ShapeAt(const std::optional<Dims>& dims, const Sample& sample, int64_t any);

// Maps each size in a region to a small one of the same parity. It keeps those that something
// fixes: the dims of a constant that only one side reads, a kernel's sides, and an axis that is
// split, merged or cut. What a window slides over loses whole strides.
//
// This is a guess. A side may fail or differ only because of it, so only agreement counts.
class Shrinking {
 public:
  // Changes nothing.
  Shrinking() = default;
  // Sizes go down to `least` or one more.
  Shrinking(const Region& region, const Sample& sample, int64_t least);

  int64_t operator()(int64_t size) const { return Map(size, 0); }
  Shape operator()(Shape shape) const;
  // Whether the elements of this operand are sizes, and must be mapped too.
  bool HoldsSizes(const Value* value) const { return size_lists_.contains(value); }
  // Nothing if no attribute has to change.
  std::optional<Op> Adapt(const Op& op) const;

 private:
  struct Window {
    int64_t stride;
    int64_t output;
  };

  void Add(const Node& node, const ModelView& view, const Sample& sample);
  void AddWindow(const Op& op, const Shape& x, const std::optional<Shape>& w, const Shape& y);
  int64_t Map(int64_t size, int depth) const;

  int64_t least_ = 0;  // 0 if nothing shrinks
  absl::flat_hash_set<int64_t> kept_;
  absl::flat_hash_map<int64_t, Window> windows_;  // by the size that they slide over
  absl::flat_hash_set<const Value*> size_lists_;
};

}  // namespace tenon::core
