// A model as it was before a rewrite.
#pragma once

#include "absl/container/flat_hash_map.h"
#include "graph/ir/editor.h"
#include "inference/engine/inference.h"

namespace tenon::core {

// The model without some of its latest edits, whose nodes may have been moved or removed since.
class ModelView {
 public:
  using Inputs = absl::InlinedVector<const Value*, 6>;

  explicit ModelView(const Inference& inference, absl::Span<const Editor::Edit> edits = {});

  const Inference& inference() const { return inference_; }
  Inputs inputs(const Node& node) const;
  const Graph& graph(const Node& node) const;
  const Graph& graph(const Value& value) const;
  const Fact& fact(const Value* value) const;

  bool WasEdited(const Node& node) const { return edited_.contains(&node); }
  bool WasAdded(const Node& node) const;

 private:
  struct Past {
    bool was_added = false;
    const Graph* graph = nullptr;
    absl::InlinedVector<std::pair<int, const Value*>, 4> inputs;  // the earliest edit's last
  };

  const Inference& inference_;
  absl::flat_hash_map<const Node*, Past> edited_;
};

}  // namespace tenon::core
