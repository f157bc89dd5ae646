#include "graph/base/fork.h"

#include <pthread.h>

namespace tenon::core {
namespace {

constexpr pthread_rwlock_t kOpenGate = PTHREAD_RWLOCK_INITIALIZER;

// Each holder of a mutex reads it, and a fork writes it. It prefers readers, so they may nest.
pthread_rwlock_t gate = kOpenGate;
uint64_t depth = 0;

void EnterChild() {
  gate = kOpenGate;  // only the thread that locked it could unlock it, and this one has another id
  ++depth;
}

[[gnu::constructor]] void WatchForks() {
  pthread_atfork([] { pthread_rwlock_wrlock(&gate); }, [] { pthread_rwlock_unlock(&gate); },
                 EnterChild);
}

}  // namespace

uint64_t ForkDepth() { return depth; }

void ForkSafeMutex::lock() {
  pthread_rwlock_rdlock(&gate);
  mutex_.lock();
}

void ForkSafeMutex::unlock() {
  mutex_.unlock();
  pthread_rwlock_unlock(&gate);
}

}  // namespace tenon::core
