#include "transformers/checker/values/model_view.h"

namespace tenon::core {

ModelView::ModelView(const Inference& inference, absl::Span<const Editor::Edit> edits)
    : inference_(inference) {
  using Action = Editor::Edit::Action;
  edited_.reserve(edits.size() / 2);
  // Newest first, so that what the earliest edit found is what remains.
  for (auto edit = edits.rbegin(); edit != edits.rend(); ++edit) {
    if (!edit->node) continue;
    const Graph* home = edit->action == Action::kUnlink ? &graph(*edit->before) : nullptr;
    Past& past = edited_[edit->node];
    if (edit->action == Action::kSetInput) past.inputs.emplace_back(edit->index, edit->value);
    if (edit->action == Action::kLink || home) past.was_added = !home;
    if (home) past.graph = home;
  }
}

ModelView::Inputs ModelView::inputs(const Node& node) const {
  Inputs values(node.num_inputs());
  for (int i = 0; i < node.num_inputs(); ++i) values[i] = node.input(i);
  if (const auto past = edited_.find(&node); past != edited_.end()) {
    for (const auto& [index, value] : past->second.inputs) values[index] = value;
  }
  return values;
}

const Graph& ModelView::graph(const Node& node) const {
  const auto past = edited_.find(&node);
  return past == edited_.end() || !past->second.graph ? node.graph() : *past->second.graph;
}

const Graph& ModelView::graph(const Value& value) const {
  return value.producer() ? graph(*value.producer()) : value.graph();
}

const Fact& ModelView::fact(const Value* value) const {
  return edited_.empty() ? inference_.fact(value) : inference_.fact_before(value);
}

bool ModelView::WasAdded(const Node& node) const {
  const auto past = edited_.find(&node);
  return past != edited_.end() && past->second.was_added;
}

}  // namespace tenon::core
