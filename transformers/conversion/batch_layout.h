// Where the batch lies in a tensor, and the nodes that put it elsewhere.
#pragma once

#include "transformers/conversion/freed_dims.h"

namespace tenon::core {

// The axis is merged from [outer, batch, rest]. With attention heads that is [1, batch, heads], and
// with the tokens of a sequence-first model [length, batch, 1].
struct BatchPlace {
  int axis = 0;
  Dim outer = 1;

  // How many times the elements go through the batch, in a tensor of this shape.
  Dim Rounds(const Dims& shape) const;

  friend bool operator==(const BatchPlace&, const BatchPlace&) = default;
};

struct Batch {
  // Where it can lie in a view that had the shape `old`, if the elements stay in their order. The
  // likeliest place comes first.
  std::vector<BatchPlace> PlacesIn(const Dims& old, const Dim& rounds) const;
  // The shape that was `old`.
  Dims Grown(Dims old, const BatchPlace& place) const;

  // These give null if they know of no way.

  // `x` in the shape that was `old`. Elements move if that is what it takes.
  const Value* Put(const Value* x, const BatchPlace& from, const Dims& old, const BatchPlace& to,
                   Builder& b, const Value* old_target = nullptr) const;
  // `x`, which has no batch, once for each of the rows of `like`.
  const Value* Repeat(const Value* x, const BatchPlace& place, const Value* like, Builder& b) const;

  const FreedDims& freed;
  Dim size;
  int64_t old_size;
};

}  // namespace tenon::core
