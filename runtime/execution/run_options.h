// What may differ from one run of a session to the next.
#pragma once

#include <chrono>
#include <functional>
#include <stop_token>
#include <string>
#include <vector>

#include "graph/tensor/tensor.h"

namespace tenon::core {

class Node;
class ThreadPool;
class Value;

// The inputs or the results of a graph.
using DatumList = absl::InlinedVector<Datum, 8>;

// The caller's memory for an output. It may be larger than needed, and may be an input's.
struct OutputBuffer {
  std::string name;
  absl::Span<std::byte> memory;
};

struct RunOptions {
  using Time = std::chrono::steady_clock::time_point;

  // If not empty, gives only these outputs, in this order, and skips the nodes that they do not
  // need.
  std::vector<std::string> outputs;
  // These outputs are written there, and refer to it.
  std::vector<OutputBuffer> buffers;
  // A stop request ends the run with kCancelled before its next node or trip.
  std::stop_token stop;
  // So does this, if it gives true. It is asked at the same places, but only every 50 ms.
  std::function<bool()> cancel_when;
  // If set, the run has these threads instead of the session's.
  ThreadPool* pool = nullptr;
  // Called after each node, in subgraphs too, with when it started and ended.
  std::function<void(const Node&, Time, Time)> on_node;
  // Called for each output of each node. The datum may lie in memory that is about to be reused.
  std::function<void(const Value&, const Datum&)> on_value;

  // For tests of a model.
  // Called with a node's inputs before its kernel is, and may put others in their places.
  std::function<void(const Node&, absl::Span<Datum>)> on_inputs;
  // Called with a node's outputs, and may put others of the same types in their places.
  std::function<void(const Node&, absl::Span<Datum>)> on_outputs;
  // Called before each trip of a Loop, with its trip count. An error ends the run.
  std::function<Status(int64_t)> on_trip;
  // Seeds each draw of a random operator, in place of its own seed.
  std::function<uint32_t(const Node&)> seed_of;
};

}  // namespace tenon::core
