// The threads on which RunAsync runs a session.
#pragma once

#include <functional>
#include <memory>

namespace tenon::ort {

// Starts jobs in their order, a few at a time. It has threads only while it has jobs.
class JobQueue {
 public:
  JobQueue();
  // Waits for the jobs, except when a job destroys it: then the rest run later.
  ~JobQueue();

  // The job must not throw. If this throws, the job is not run.
  void Add(std::function<void()> job);

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace tenon::ort
