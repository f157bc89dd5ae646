// What the sessions of one model share.
#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "runtime/api/settings.h"

namespace tenon {

// A model that is optimized, with its weights packed. It has no threads.
struct PreparedModel {
  std::unique_ptr<core::Session> inner;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  Metadata metadata;
  PipelineReport report;
  // What preparing it logged.
  std::vector<std::pair<Severity, std::string>> messages;
  // Drawing inputs adds to the pool of expressions.
  mutable std::mutex mutex;
};

core::StatusOr<std::unique_ptr<PreparedModel>> Prepare(const Source& source,
                                                       const Settings& settings,
                                                       core::WeightIndex& weights);

}  // namespace tenon
