// What stays usable in the child of a fork, which has only the thread that forked.
#pragma once

#include <cstdint>
#include <mutex>

namespace tenon::core {

// Differs between a process and each of its ancestors, so it tells which one made an object.
uint64_t ForkDepth();

// A fork waits until no such mutex is held, so the child finds each unlocked, and what it guards
// whole. No code of the application may be called under one.
class ForkSafeMutex {
 public:
  void lock();
  void unlock();

 private:
  std::mutex mutex_;
};

}  // namespace tenon::core
