// Memory for the large tensors that no plan has a place for, such as a run's results.
#pragma once

#include <memory>

#include "graph/tensor/tensor.h"

namespace tenon::core {

// malloc gives large blocks back to the system, and to fault them in again takes longer than to
// fill them. A decoder would pay that for its whole cache on every token.
//
// It keeps no more than was in use at one time. A tensor may outlive it, and be freed on any
// thread.
class TensorPool {
 public:
  TensorPool();

  // Like Tensor::Allocate.
  StatusOr<Tensor> Allocate(DType dtype, Shape shape);
  // Frees the blocks that have been idle since the last call, and says how many bytes it has
  // handed out since then.
  int64_t Trim();

 private:
  struct Blocks;
  std::shared_ptr<Blocks> blocks_;
  int64_t allocated_ = 0;
};

}  // namespace tenon::core
