// The cheapest way to separate a source from a sink in a small network.
#pragma once

#include <vector>

namespace tenon::core {

class FlowNetwork {
 public:
  static constexpr int kSource = 0;
  static constexpr int kSink = 1;
  static constexpr int kUnbounded = 1 << 20;

  int AddVertex();
  void AddEdge(int from, int to, int capacity);

  // For each vertex, whether it is on the source's side of every minimum cut. Uses up the
  // capacities. Each path from the source to the sink must have a bounded edge.
  std::vector<bool> SourceSide();

 private:
  // Edge `i ^ 1` is the reverse of edge `i`.
  struct Edge {
    int to;
    int capacity;
    int next;  // from the same vertex, or -1
  };

  std::vector<int> first_edges_ = {-1, -1};
  std::vector<Edge> edges_;
};

}  // namespace tenon::core
