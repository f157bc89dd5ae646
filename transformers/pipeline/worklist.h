// Which nodes each transformer has yet to look at.
#pragma once

#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "transformers/rewriting/transaction.h"
#include "transformers/rewriting/transformer.h"

namespace tenon::core {

// A queue for each transformer, which only the nodes of its root operators enter, and each of them
// once at a time.
class Worklist {
 public:
  // A null transformer gets no nodes.
  Worklist(absl::Span<const Transformer* const> transformers, const Inference& inference);

  // Every node, in order, but for those of callees, which are not saved.
  void AddAll(const Graph& graph);
  // The nodes around a rewrite that is about to be committed.
  void AddTouched(const Transaction& transaction);

  // The next node that has been touched since that transformer last saw it, or null.
  const Node* Next(size_t transformer);

 private:
  struct Queue {
    void Push(const Node& node);

    std::vector<const Node*> nodes;
    size_t position = 0;
    std::vector<uint8_t> waiting;  // by node
  };

  void Add(const Node* node);

  const Inference* inference_;
  std::vector<Queue> queues_;
  std::vector<size_t> for_every_op_;
  absl::flat_hash_map<std::string_view, std::vector<size_t>> by_op_;
};

}  // namespace tenon::core
