// What `optimize -v` lists.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "tools/cli/output.h"

namespace tenon::core::cli {

class RewriteLog {
 public:
  // As PipelineOptions::on_outcome.
  void operator()(const Transformer& transformer, const Node& node, const Outcome& outcome);

  // Every rewrite, and then the last word of each transformer on the nodes that are left.
  void Print() const;
  // Adds "rewrites" and "declined".
  void AddTo(Json& object) const;

 private:
  struct Refusal {
    const Node* node;
    const Transformer* transformer;
    std::string_view reason;
  };

  Rows Declined() const;

  Rows rewrites_;
  std::map<std::pair<int, std::string>, Refusal> refusals_;  // by node and transformer
};

}  // namespace tenon::core::cli
