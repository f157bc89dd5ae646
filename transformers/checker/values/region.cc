#include "transformers/checker/values/region.h"

#include "absl/algorithm/container.h"
#include "graph/operators/traits.h"

namespace tenon::core {
namespace {

using Action = Editor::Edit::Action;
using ValueSet = absl::flat_hash_set<const Value*>;

// How far upstream of one side's operand the other side's are looked for.
constexpr int kDepths[] = {1, 2, 4, 12};
constexpr int kMaxVisited = 64;
constexpr int kMaxRounds = 8;

bool IsIn(const Graph& graph, const Graph& outer) {
  return graph.owner() && graph.owner()->AncestorIn(outer);
}

bool HasNewReader(const Value& value, const ModelView& past) {
  // The latest uses come first.
  for (const Use& use : value.uses()) {
    if (!past.WasEdited(use.user())) break;
    if (past.WasAdded(use.user())) return true;
  }
  return false;
}

// Finds the nodes between a value and some targets upstream of it, or the known values that it is
// made from.
class PathSearch {
 public:
  PathSearch(const ModelView& view, const ValueSet& targets) : view_(view), targets_(targets) {}

  enum Source : uint8_t { kElsewhere, kTarget, kKnownValues };

  // What the value comes from, within `depth` nodes.
  Source Trace(const Value& value, int depth) {
    const Node* node = value.producer();
    if (!node || depth == 0 || std::ssize(visited) > kMaxVisited || !node->subgraphs().empty() ||
        DrawsRandomly(*node, view_))
      return kElsewhere;
    const size_t length = path.size();
    Source source = kKnownValues;
    for (const Value* input : view_.inputs(*node)) {
      if (!input || HasKnownElements(view_.fact(input))) continue;
      visited.push_back(input);
      const Source found = targets_.contains(input) ? kTarget : Trace(*input, depth - 1);
      if (source != kTarget && found != kKnownValues) source = found;
    }
    if (source == kElsewhere) {
      path.resize(length);
    } else {
      path.push_back(node);
    }
    return source;
  }

  ModelSlice::Nodes path;
  Values visited;

 private:
  const ModelView& view_;
  const ValueSet& targets_;
};

}  // namespace

Replacements LiveReplacements(const Transaction& transaction, const ModelView& past) {
  const std::vector<Replacement>& all = transaction.replacements();
  ValueSet was_read;
  for (const Editor::Edit& edit : transaction.edits()) {
    if (edit.action == Action::kSetInput && edit.value) was_read.insert(edit.value);
  }
  Replacements live;
  for (size_t i = 0; i < all.size(); ++i) {
    auto [old_value, new_value] = all[i];
    for (size_t later = i + 1; later < all.size() && !new_value->is_used(); ++later) {
      if (all[later].old_value == new_value) new_value = all[later].new_value;
    }
    const Node* producer = old_value->producer();
    if ((was_read.contains(old_value) || old_value == new_value) && new_value->is_used() &&
        !(producer && past.WasAdded(*producer)))
      live.push_back({old_value, new_value});
  }
  return live;
}

bool HasKnownElements(const Fact& fact) {
  if (!fact.is_tensor()) return false;
  if (fact.constant) return true;
  const auto is_known = [&](const Dim& element) {
    // Contents tell neither a float's rounding nor the sign of its zero.
    return IsFloat(fact.dtype) ? element.is_constant() && element != 0 : element.is_known();
  };
  return !fact.contents.empty() && absl::c_all_of(fact.contents, is_known);
}

bool DrawsRandomly(const Node& node, const ModelView& view) {
  if (!HasTrait(node.op(), Trait::kRandom)) return false;
  if (!node.Is("Dropout")) return true;
  const ModelView::Inputs inputs = view.inputs(node);
  return inputs.size() > 2 && inputs[2] && view.fact(inputs[2]).Scalar() != 0;
}

bool Region::Operand::is_data() const {
  constexpr size_t kMaxAxes = 8;
  if (fact->dtype == DType::kInt32)
    return is_shared() && (fact->contents.empty() || fact->contents.size() > kMaxAxes);
  return is_shared() && fact->dtype != DType::kInt64 && fact->dtype != DType::kBool;
}

Region::Region(const ModelView& past, Replacements replacements)
    : past_(past), present_(past.inference()), replacements_(std::move(replacements)) {
  Slice();
  Connect();
}

Values Region::Cut() const {
  Values cut;
  for (const Operand& operand : operands_) {
    if (!operand.value->is_constant()) cut.push_back(operand.value);
  }
  return cut;
}

const Graph& Region::Scope(const Transaction& transaction) const {
  const Value& replaced = *replacements_[0].old_value;
  const Graph* scope = &past_.graph(replaced);
  // A constant belongs to no graph, and an outer value may be replaced for one inner reader alone.
  if (!replaced.producer() || !past_.WasEdited(*replaced.producer())) {
    const absl::Span<const Editor::Edit> edits = transaction.edits();
    const auto* read = absl::c_find_if(edits, [&](const Editor::Edit& edit) {
      return edit.action == Action::kSetInput && edit.value == &replaced;
    });
    if (read != edits.end()) scope = &past_.graph(*read->node);
  }
  for (const Value* value : Cut()) {
    if (IsIn(past_.graph(*value), *scope)) scope = &past_.graph(*value);
  }
  return *scope;
}

bool Region::Widen(absl::Span<const Node* const> nodes) {
  const size_t size = before_->nodes().size() + after_->nodes().size();
  taken_in_.insert(nodes.begin(), nodes.end());
  Slice();
  Connect();
  return before_->nodes().size() + after_->nodes().size() > size;
}

void Region::Slice() {
  operands_.clear();
  absl::flat_hash_map<const Value*, size_t> positions;
  for (const bool is_before : {true, false}) {
    const ModelView& view = is_before ? past_ : present_;
    Values results;
    for (const auto& [old_value, new_value] : replacements_)
      results.push_back(is_before ? old_value : new_value);
    const auto takes = [&](const Value& value) {
      const Node& node = *value.producer();
      if (past_.WasAdded(node)) return true;
      const Fact& fact = past_.fact(&value);
      // What is inserted after a value is tested on any such value.
      const bool is_result =
          is_before && absl::c_linear_search(results, &value) && !HasNewReader(value, past_);
      if (!is_result && HasKnownElements(fact) && !taken_in_.contains(&node)) return false;
      const bool is_partly_known = !fact.contents.empty() && node.subgraphs().empty();
      return (is_result || is_partly_known || past_.WasEdited(node) || taken_in_.contains(&node)) &&
             !DrawsRandomly(node, past_);
    };
    const ModelSlice& side = (is_before ? before_ : after_).emplace(view, results, takes);
    positions.reserve(positions.size() + side.cut().size() + side.constants().size());
    for (const Values* values : {&side.cut(), &side.constants()}) {
      for (const Value* value : *values) {
        const auto [at, is_new] = positions.try_emplace(value, operands_.size());
        if (is_new)
          operands_.push_back({value, &(value->is_constant() ? view : past_).fact(value)});
        (is_before ? operands_[at->second].in_before : operands_[at->second].in_after) = true;
      }
    }
  }
}

// The shortest paths come first, since they often leave nothing else to connect.
void Region::Connect() {
  const auto connects = [&](int depth) {
    return ConnectSide(true, depth) || ConnectSide(false, depth);
  };
  for (int round = 0; round < kMaxRounds && absl::c_any_of(kDepths, connects); ++round) Slice();
}

bool Region::ConnectSide(bool is_before, int depth) {
  const auto is_only_in = [](const Operand& operand, bool in_before) {
    return !operand.is_shared() && operand.in_before == in_before && operand.value->producer() &&
           !HasKnownElements(*operand.fact);
  };
  if (absl::c_none_of(operands_, [&](const Operand& o) { return is_only_in(o, is_before); }))
    return false;
  ValueSet targets;
  for (const Operand& operand : operands_) {
    if (is_before ? operand.in_after : operand.in_before) targets.insert(operand.value);
    if (!is_before || depth == 1 || !is_only_in(operand, false)) continue;
    // The two may have a common source, which neither side reads.
    const ValueSet none;
    PathSearch sources(past_, none);
    sources.Trace(*operand.value, depth / 2);
    targets.insert(sources.visited.begin(), sources.visited.end());
  }
  const size_t size = taken_in_.size();
  for (const Operand& operand : operands_) {
    PathSearch search(past_, targets);
    if (is_only_in(operand, is_before)) search.Trace(*operand.value, depth);
    taken_in_.insert(search.path.begin(), search.path.end());
  }
  return taken_in_.size() > size;
}

}  // namespace tenon::core
