#include "transformers/matching/min_cut.h"

#include <algorithm>
#include <utility>

namespace tenon::core {

int FlowNetwork::AddVertex() {
  first_edges_.push_back(-1);
  return static_cast<int>(first_edges_.size()) - 1;
}

void FlowNetwork::AddEdge(int from, int to, int capacity) {
  const int index = static_cast<int>(edges_.size());
  edges_.push_back({to, capacity, std::exchange(first_edges_[from], index)});
  edges_.push_back({from, 0, std::exchange(first_edges_[to], index + 1)});
}

// Edmonds and Karp's method: saturates a shortest path until none is left.
std::vector<bool> FlowNetwork::SourceSide() {
  std::vector<int> entries(first_edges_.size());  // the edge by which each vertex was reached
  while (true) {
    std::vector<bool> reached(first_edges_.size());
    reached[kSource] = true;
    std::vector<int> queue = {kSource};
    for (size_t i = 0; i < queue.size() && !reached[kSink]; ++i) {
      for (int e = first_edges_[queue[i]]; e >= 0; e = edges_[e].next) {
        const int to = edges_[e].to;
        if (edges_[e].capacity == 0 || reached[to]) continue;
        reached[to] = true;
        entries[to] = e;
        queue.push_back(to);
      }
    }
    if (!reached[kSink]) return reached;
    int flow = kUnbounded;
    for (int at = kSink; at != kSource; at = edges_[entries[at] ^ 1].to)
      flow = std::min(flow, edges_[entries[at]].capacity);
    for (int at = kSink; at != kSource; at = edges_[entries[at] ^ 1].to) {
      edges_[entries[at]].capacity -= flow;
      edges_[entries[at] ^ 1].capacity += flow;
    }
  }
}

}  // namespace tenon::core
