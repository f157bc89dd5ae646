// What a node's kernel has prepared.
#pragma once

#include <any>
#include <mutex>

#include "kernels/base/kernel.h"

namespace tenon::core {

class KernelState {
 public:
  explicit KernelState(Preparation preparation) : preparation_(std::move(preparation)) {}

  const Preparation& preparation() const { return preparation_; }

  // Makes the state on the first call, or takes that of an equal preparation. Thread-safe.
  const std::any& Get(const std::any* equal = nullptr) {
    std::call_once(once_, [&] {
      try {
        if (equal || preparation_.make) state_ = equal ? *equal : preparation_.make();
      } catch (const std::bad_alloc&) {
        state_.reset();  // the kernel will run without, or report the lack of memory
      }
      // It holds the original weights.
      preparation_.make = nullptr;
    });
    return state_;
  }

 private:
  Preparation preparation_;
  std::once_flag once_;
  std::any state_;
};

}  // namespace tenon::core
