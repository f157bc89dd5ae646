// Bounds the size of the tensors that a piece of work may make.
#pragma once

#include <cstdint>

namespace tenon::core {

// While it lives, ByteSize refuses larger tensors on this thread, and so does whatever makes a new
// one. An empty tensor counts as if its zeros were ones, since loops over its other dims take time
// too.
class TensorLimit {
 public:
  explicit TensorLimit(int64_t bytes);
  TensorLimit(const TensorLimit&) = delete;
  TensorLimit& operator=(const TensorLimit&) = delete;
  ~TensorLimit();

 private:
  int64_t outer_;
};

}  // namespace tenon::core
