// Watches the transformers for the progress, the debugging files and the report that options ask
// for.
#pragma once

#include <map>

#include "runtime/api/settings.h"

namespace tenon {

class PipelineObserver {
 public:
  explicit PipelineObserver(const Settings& settings) : settings_(settings) {}

  // The settings for the core, with hooks that refer to this object.
  core::StatusOr<core::SessionOptions> Attach();
  // Also logs the violations. The model must still be there.
  PipelineReport Finish(const core::PipelineReport& inner);

 private:
  struct Declined {
    const core::Node* node;
    std::string reason;
    bool sees_every_node;
  };

  void WriteReproducer(const core::Violation& violation);
  void Dump(const core::Inference& inference);
  void Record(const core::Transformer& transformer, const core::Node& node,
              const core::Outcome& outcome);
  std::vector<Attempt> ListDeclined() const;

  const Settings& settings_;
  int64_t num_rewrites_ = 0;
  int num_reproducers_ = 0;
  int num_dumps_ = 0;
  std::vector<Attempt> rewrites_;
  size_t num_earlier_rewrites_ = 0;                           // of pipelines that have ended
  std::map<std::pair<int, std::string>, Declined> declined_;  // the last, by node and transformer
};

}  // namespace tenon
