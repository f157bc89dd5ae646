// A loaded model.
#pragma once

#include <memory>
#include <vector>

#include "runtime/onnxruntime/boundary.h"
#include "runtime/onnxruntime/job_queue.h"
#include "runtime/onnxruntime/profiler.h"
#include "tenon/session.h"

namespace tenon::ort {

// What a run needs of an OrtSession. An asynchronous run keeps a copy.
struct Runner {
  Session session;
  std::shared_ptr<Profiler> profiler;
};

}  // namespace tenon::ort

struct OrtSession {
  tenon::ort::Runner runner;
  // onnxruntime lists the inputs that have a default apart, as overridable initializers.
  std::vector<tenon::Port> inputs;
  std::vector<tenon::Port> initializers;
  std::vector<tenon::Port> outputs;
  tenon::ort::JobQueue async_runs;
};
