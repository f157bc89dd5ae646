// Collects the profile of a session's runs, and writes it to a file.
#pragma once

#include <atomic>
#include <chrono>
#include <mutex>
#include <optional>
#include <string>

#include "tenon/session.h"

namespace tenon::ort {

// Every method is thread-safe.
class Profiler {
 public:
  // With no prefix for the file's name, it is off.
  explicit Profiler(const std::optional<std::string>& prefix);
  // Ends it, and ignores a failure.
  ~Profiler();

  // Calls `run` with the profile, for which runs take turns, or else with null.
  template <class Run>
  auto Record(const Run& run) {
    if (is_on_) {
      const std::scoped_lock lock(mutex_);
      if (is_on_) return run(&profile_);
    }
    return run(nullptr);
  }

  // Writes the trace and turns itself off. Gives the file's path, or "" if it was off.
  std::string End();

  // Since the Unix epoch.
  std::chrono::nanoseconds start() const { return start_.time_since_epoch(); }

 private:
  std::chrono::system_clock::time_point start_;
  std::string path_;
  std::atomic<bool> is_on_;
  std::mutex mutex_;
  Profile profile_;
};

}  // namespace tenon::ort
