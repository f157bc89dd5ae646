// Which tensors share memory.
#pragma once

#include <vector>

#include "inference/algebra/dim.h"
#include "kernels/base/kernel.h"

namespace tenon::core {

// A tensor whose size follows from the inputs' dims. It lives from step `first` to step `last`.
struct Lifetime {
  int slot;
  Dim bytes;
  int first;
  int last;
};

// Sharing is fixed once, for all input sizes. A decoder has new sizes on every token, so offsets
// are worked out for each run and nothing is cached by shape.
class MemoryPlan {
 public:
  MemoryPlan() = default;
  // `lifetimes` are in the order of their first steps.
  explicit MemoryPlan(const std::vector<Lifetime>& lifetimes);

  int num_buffers() const { return num_buffers_; }

  // Sets the reservation of each planned slot, in an arena that it grows if need be. A tensor that
  // it cannot place gets none, and is allocated when its node runs, if that ever does. Gives the
  // bytes that it needed.
  int64_t Lay(SymbolValues value_of, Tensor& arena, std::vector<Reservation>& reservations) const;

 private:
  struct Placement {
    int slot;
    int size;  // in sizes_
    int buffer;
  };

  std::vector<Dim> sizes_;  // each distinct one once
  std::vector<Placement> placements_;
  int num_buffers_ = 0;
};

}  // namespace tenon::core
