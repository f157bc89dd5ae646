// Where the time of a run goes.
#pragma once

#include <string>
#include <vector>

#include "runtime/run_options.h"
#include "tools/cli/output.h"

namespace tenon::core::cli {

class Profile {
 public:
  // As RunOptions::on_node.
  void operator()(const Node& node, RunOptions::Time start, RunOptions::Time end) {
    events_.push_back({&node, start, end});
  }

  // For chrome://tracing and Perfetto.
  Status WriteTrace(const std::string& path) const;

  // Per operator, the slowest first. The time of a subgraph counts for the nodes in it.
  Rows Summary() const;
  Json ToJson() const;

 private:
  struct Event {
    const Node* node;
    RunOptions::Time start;
    RunOptions::Time end;
  };
  struct Total {
    std::string op;
    int64_t calls = 0;
    double milliseconds = 0;
  };

  std::vector<Total> Totals() const;

  RunOptions::Time origin_ = RunOptions::Time::clock::now();
  std::vector<Event> events_;  // in the order in which they ended
};

}  // namespace tenon::core::cli
