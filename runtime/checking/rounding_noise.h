// Measures how much of a difference rounding can explain.
//
// A computed result is the exact result for slightly different inputs. So a run in which every
// operator that rounds gets slightly different inputs shows, for each element, how far rounding may
// move it: far where terms cancel or a tie is near, and not at all where elements are only moved or
// compared. This is stochastic arithmetic, and needs no error bound for each operator.
#pragma once

#include "graph/ir/graph.h"
#include "runtime/checking/random_bits.h"

namespace tenon::core {

class RoundingNoise {
 public:
  // Of four rounds, the last two have the opposite noise of the first two, so that a near tie is
  // crossed from either side.
  // A float moves by up to `amplitude` of itself, and a narrower one to its neighbour.
  RoundingNoise(int round, double amplitude);

  // `inputs` are the node's `values`. Large constants stay, since their partners move.
  void Apply(const Op& op, absl::Span<const Value* const> values, absl::Span<Datum> inputs);

 private:
  template <class T>
  void Move(Tensor& tensor);

  RandomBits random_;
  double amplitude_;
};

}  // namespace tenon::core
