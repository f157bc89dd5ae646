#include "runtime/onnxruntime/job_queue.h"

#include <unistd.h>

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

namespace tenon::ort {
namespace {

// A run has threads of its own for its kernels, and each run in progress takes memory.
constexpr int kMaxWorkers = 4;

thread_local bool is_worker = false;

}  // namespace

struct JobQueue::State {
  // A forked child has none of the workers, and their jobs are the parent's.
  std::unique_lock<std::mutex> Lock() {
    std::unique_lock lock(mutex);
    if (process != getpid()) {
      process = getpid();
      workers = 0;
      jobs.clear();
    }
    return lock;
  }

  void Work() {
    is_worker = true;
    std::unique_lock lock(mutex);
    while (!jobs.empty()) {
      std::function<void()> job = std::move(jobs.front());
      jobs.pop_front();
      lock.unlock();
      job();
      job = nullptr;
      lock.lock();
    }
    if (--workers == 0) idle.notify_all();
  }

  std::mutex mutex;
  std::condition_variable idle;
  std::deque<std::function<void()>> jobs;
  int workers = 0;
  pid_t process = getpid();
};

JobQueue::JobQueue() : state_(std::make_shared<State>()) {}

JobQueue::~JobQueue() {
  if (is_worker) return;
  std::unique_lock lock = state_->Lock();
  state_->idle.wait(lock, [&] { return state_->workers == 0; });
}

void JobQueue::Add(std::function<void()> job) {
  // The job may destroy this queue before the lock is let go.
  const std::shared_ptr<State> state = state_;
  const std::unique_lock lock = state->Lock();
  if (state->workers < kMaxWorkers) {
    std::thread([state] { state->Work(); }).detach();
    ++state->workers;
  }
  state->jobs.push_back(std::move(job));
}

}  // namespace tenon::ort
