// Spreads a loop over threads.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

#include "absl/functional/function_ref.h"

namespace tenon::core {

// Several callers may use one pool at a time. While one has the workers, the others loop alone.
// In the child of a fork it starts new workers when it first needs them.
class ThreadPool {
 public:
  using Body = absl::FunctionRef<void(int64_t begin, int64_t end)>;

  // A new pool, or for 0 the one that the process shares, with a thread for each available core.
  static std::shared_ptr<ThreadPool> For(int threads);

  // `threads` counts the calling thread.
  explicit ThreadPool(int threads);
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  // How many threads a loop that starts here would get: 1 inside another loop.
  int threads() const;

  // Runs `body` over ranges that cover [0, count). `cost` is a rough count of cycles per item; a
  // loop that is too cheap to share runs on the caller. An exception in `body` reaches the caller.
  void ParallelFor(int64_t count, int64_t cost, Body body);

  // Has the caller and each worker free the memory that it keeps for Borrow.
  void ReleaseScratch();

 private:
  class Workers;
  Workers& workers();

  int threads_;
  std::atomic<Workers*> workers_ = nullptr;  // owned, unless an ancestor of this process made them
};

}  // namespace tenon::core
