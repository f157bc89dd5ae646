// Eigen's pool allocates for each task and is quick to sleep. A model is hundreds of loops of some
// microseconds each, so this one has a single place for a loop, and workers that spin on it.
#include "kernels/base/thread_pool.h"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <csignal>
#include <exception>
#include <map>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "graph/base/fork.h"
#include "kernels/base/cores.h"
#include "kernels/base/scratch.h"

namespace tenon::core {
namespace {

// About what it takes to hand work, and its data, to another core.
constexpr double kCyclesPerChunk = 8'000;
// More chunks than threads, so that one that is held up takes fewer.
constexpr int kChunksPerThread = 4;
// Longer than the serial stretches of a run, and short against a pause between runs.
constexpr std::chrono::microseconds kSpinTime(500);

constexpr size_t kCacheLine = 64;

thread_local bool inside_loop = false;

// Waits a moment. Now and then it yields, in case the awaited thread needs this core.
void Relax(int turn) {
  if (turn % 64 == 0) std::this_thread::yield();
#if defined(__x86_64__) || defined(__i386__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("isb");
#endif
}

// Gives the previous mask. Faults and a profiler's ticks belong to the thread that causes them.
sigset_t BlockApplicationSignals() {
  sigset_t blocked;
  sigfillset(&blocked);
  for (const int own : {SIGBUS, SIGFPE, SIGILL, SIGPROF, SIGSEGV, SIGSYS, SIGTRAP})
    sigdelset(&blocked, own);
  sigset_t previous;
  pthread_sigmask(SIG_BLOCK, &blocked, &previous);
  return previous;
}

}  // namespace

class ThreadPool::Workers {
 public:
  explicit Workers(int count) : shares_(count + 1) {
    // The workers inherit the mask, and so leave signals to the threads that wait for them.
    const absl::Cleanup unblock = [mask = BlockApplicationSignals()] {
      pthread_sigmask(SIG_SETMASK, &mask, nullptr);
    };
    try {
      for (int i = 1; i <= count; ++i) threads_.emplace_back([this, i] { Serve(i); });
    } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): fewer threads will do
    }
  }
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;

  ~Workers() {
    stopping_ = true;
    Announce();
    for (std::thread& thread : threads_) thread.join();
  }

  // Then its threads do not exist here, and it may have been caught in the middle of a loop.
  bool is_inherited() const { return fork_depth_ != ForkDepth(); }

  void ReleaseScratch() {
    ++releases_;
    Announce();
  }

  // False if another caller has the workers.
  bool TryRun(const Body& body, int64_t count, int64_t chunks) {
    if (taken_.exchange(true)) return false;
    loop_ = {&body, count, chunks};
    unfinished_.store(chunks, std::memory_order_relaxed);
    for (size_t i = 0; i < shares_.size(); ++i)
      shares_[i].unclaimed.store(FirstChunk(i + 1) - FirstChunk(i), std::memory_order_release);
    Announce();
    Work(0);
    for (int turn = 1; unfinished_ > 0; ++turn) Relax(turn);
    const std::exception_ptr failure = std::exchange(failure_, nullptr);
    failed_ = false;
    taken_ = false;
    if (failure) std::rethrow_exception(failure);
    return true;
  }

 private:
  void Announce() {
    ++round_;
    if (sleepers_ > 0) round_.notify_all();
  }

  void Serve(size_t thread) {
    pthread_setname_np(pthread_self(), "tenon");
    uint32_t released = 0;
    for (uint32_t seen = round_; !stopping_; seen = AwaitRoundAfter(seen)) {
      Work(thread);
      if (const uint32_t asked = releases_; std::exchange(released, asked) != asked)
        FreeKeptScratch();
    }
  }

  uint32_t AwaitRoundAfter(uint32_t seen) {
    const auto deadline = std::chrono::steady_clock::now() + kSpinTime;
    for (int turn = 1; round_ == seen; ++turn) {
      Relax(turn);
      if (turn % 64 != 0 || std::chrono::steady_clock::now() < deadline) continue;
      ++sleepers_;
      round_.wait(seen);
      --sleepers_;
    }
    return round_;
  }

  int64_t FirstChunk(size_t share) const {
    const int64_t shares = std::ssize(shares_);
    return (loop_.chunks * static_cast<int64_t>(share) + shares - 1) / shares;
  }

  // A thread starts with its own share, so that from one loop to the next it keeps the same part of
  // a tensor in its cache. A loop cannot end while one of its chunks is claimed, so only then is
  // `loop_` safe to read.
  void Work(size_t thread) {
    inside_loop = true;
    int64_t finished = 0;
    for (size_t i = 0; i < shares_.size(); ++i) {
      const size_t share = (thread + i) % shares_.size();
      std::atomic<int64_t>& unclaimed = shares_[share].unclaimed;
      while (unclaimed > 0) {
        const int64_t left = unclaimed--;
        if (left <= 0) break;
        RunChunk(FirstChunk(share + 1) - left);
        ++finished;
      }
    }
    inside_loop = false;
    if (finished > 0) unfinished_ -= finished;
  }

  void RunChunk(int64_t chunk) {
    const auto start = [&](int64_t i) {
      return loop_.count / loop_.chunks * i + std::min(i, loop_.count % loop_.chunks);
    };
    try {
      (*loop_.body)(start(chunk), start(chunk + 1));
    } catch (...) {
      if (!failed_.exchange(true)) failure_ = std::current_exception();
    }
  }

  struct Loop {
    const Body* body;
    int64_t count;
    int64_t chunks;
  };
  struct alignas(kCacheLine) Share {
    std::atomic<int64_t> unclaimed = 0;
  };

  uint64_t fork_depth_ = ForkDepth();
  std::vector<Share> shares_;  // by thread; the caller's is the first
  std::exception_ptr failure_;
  // What the workers wait on, and what the caller does, lie in cache lines of their own.
  alignas(kCacheLine) std::atomic<uint32_t> round_ = 0;
  Loop loop_{};
  std::atomic<bool> stopping_ = false;
  std::atomic<uint32_t> releases_ = 0;
  alignas(kCacheLine) std::atomic<int64_t> unfinished_ = 0;
  alignas(kCacheLine) std::atomic<int> sleepers_ = 0;
  std::atomic<bool> failed_ = false;
  std::atomic<bool> taken_ = false;
  std::vector<std::thread> threads_;
};

std::shared_ptr<ThreadPool> ThreadPool::For(int threads) {
  if (threads > 0) return std::make_shared<ThreadPool>(threads);
  // By size, since a process can be given other cores. A pool ends with its last user.
  static auto& pools = *new std::map<int, std::weak_ptr<ThreadPool>>;
  static ForkSafeMutex mutex;
  const int cores = AvailableCores();
  const std::scoped_lock lock(mutex);
  std::shared_ptr<ThreadPool> pool = pools[cores].lock();
  if (!pool) pools[cores] = pool = std::make_shared<ThreadPool>(cores);
  return pool;
}

ThreadPool::ThreadPool(int threads) : threads_(std::max(threads, 1)) {
  if (threads_ > 1) workers_ = new Workers(threads_ - 1);
}

ThreadPool::~ThreadPool() {
  if (const Workers* workers = workers_; workers && !workers->is_inherited()) delete workers;
}

ThreadPool::Workers& ThreadPool::workers() {
  Workers* current = workers_;
  if (!current->is_inherited()) return *current;
  auto own = std::make_unique<Workers>(threads_ - 1);
  return workers_.compare_exchange_strong(current, own.get()) ? *own.release() : *current;
}

void ThreadPool::ReleaseScratch() {
  FreeKeptScratch();
  if (threads_ > 1) workers().ReleaseScratch();
}

int ThreadPool::threads() const { return inside_loop ? 1 : threads_; }

void ThreadPool::ParallelFor(int64_t count, int64_t cost, Body body) {
  if (count <= 0) return;
  const double worth = static_cast<double>(count) * static_cast<double>(cost) / kCyclesPerChunk;
  const auto most =
      static_cast<double>(std::min<int64_t>(count, int64_t{threads_} * kChunksPerThread));
  auto chunks = static_cast<int64_t>(std::clamp(worth, 0.0, most));
  if (chunks > threads_ && chunks < count) chunks -= chunks % threads_;
  if (chunks < 2 || threads() == 1 || !workers().TryRun(body, count, chunks)) body(0, count);
}

}  // namespace tenon::core
