// Which nodes each transformer has yet to look at.
#pragma once

#include <vector>

#include "transformers/transaction.h"

namespace tenon::core {

// One log of touched nodes, in which each transformer has its own place.
class Worklist {
 public:
  explicit Worklist(size_t num_readers) : readers_(num_readers) {}

  // Every node, in order, but for those of callees, which are not saved.
  void AddAll(const Graph& graph);
  // The nodes around a rewrite that is about to be committed.
  void AddTouched(const Transaction& transaction);

  // The next node that has been touched since `reader` last saw it, or null.
  const Node* Next(size_t reader);

 private:
  struct Reader {
    size_t position = 0;
    std::vector<uint32_t> seen_at;  // by node: the log's length when it was last handed out
  };

  void Add(const Node* node);

  std::vector<const Node*> log_;
  std::vector<Reader> readers_;
};

}  // namespace tenon::core
