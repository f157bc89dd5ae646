#include "kernels/thread_pool.h"

#include <Eigen/ThreadPool>
#include <algorithm>
#include <atomic>
#include <thread>

namespace tenon::core {
namespace {

// About what it takes to hand work to another thread.
constexpr double kCyclesPerChunk = 20'000;
// More chunks than threads, so that one that wakes late takes fewer.
constexpr int kChunksPerThread = 4;

thread_local bool inside_loop = false;

// A worker may first see this after the loop has ended. It then finds no chunk left, and so never
// calls `body`, which is gone.
struct Loop {
  Loop(ThreadPool::Body body, int64_t count, int64_t chunks)
      : body(body), count(count), chunks(chunks) {}

  void Work() {
    inside_loop = true;
    for (int64_t chunk = next++; chunk < chunks; chunk = next++) {
      body(count * chunk / chunks, count * (chunk + 1) / chunks);
      ++done;
    }
    inside_loop = false;
  }

  ThreadPool::Body body;
  int64_t count;
  int64_t chunks;
  std::atomic<int64_t> next = 0;
  std::atomic<int64_t> done = 0;
};

}  // namespace

struct ThreadPool::Workers : Eigen::ThreadPool {
  explicit Workers(int threads) : Eigen::ThreadPool(threads) {}
};

ThreadPool::ThreadPool(int threads) : threads_(std::max(threads, 1)) {
  if (threads_ > 1) workers_ = std::make_unique<Workers>(threads_ - 1);
}

ThreadPool::~ThreadPool() = default;

int ThreadPool::threads() const { return inside_loop ? 1 : threads_; }

void ThreadPool::ParallelFor(int64_t count, int64_t cost, Body body) {
  if (count <= 0) return;
  const double worth = static_cast<double>(count) * static_cast<double>(cost) / kCyclesPerChunk;
  const auto most =
      static_cast<double>(std::min<int64_t>(count, int64_t{threads_} * kChunksPerThread));
  const auto chunks = static_cast<int64_t>(std::min(worth, most));
  if (chunks < 2 || threads() == 1) {
    body(0, count);
    return;
  }
  const auto loop = std::make_shared<Loop>(body, count, chunks);
  for (int64_t i = 1; i < std::min<int64_t>(threads_, chunks); ++i) {
    workers_->Schedule([loop] { loop->Work(); });
  }
  loop->Work();
  while (loop->done < chunks) std::this_thread::yield();
}

}  // namespace tenon::core
