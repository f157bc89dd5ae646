#include "transformers/rewriting/ordering.h"

#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_set.h"

namespace tenon::core {

void DefineBefore(const Value& value, const Node& user, Editor& editor) {
  const Node* reader = user.AncestorIn(value.graph());
  const auto is_late = [&](const Node* node) {
    return node && !node->is_removed() && &node->graph() == &reader->graph() &&
           !node->IsBefore(*reader);
  };
  if (!reader || reader->is_removed() || !is_late(value.producer())) return;
  std::vector<const Node*> late = {value.producer()};
  absl::flat_hash_set<const Node*> seen = {value.producer()};
  for (size_t i = 0; i < late.size(); ++i) {
    if (late[i] == reader) return;
    ForEachRead(*late[i], [&](const Value& read) {
      if (is_late(read.producer()) && seen.insert(read.producer()).second)
        late.push_back(read.producer());
    });
  }
  absl::c_sort(late, [](const Node* a, const Node* b) { return a->IsBefore(*b); });
  for (const Node* node : late) editor.Move(*node, *reader);
}

}  // namespace tenon::core
