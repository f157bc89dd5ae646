#include "transformers/conversion/batch_repair.h"

#include <set>

#include "absl/algorithm/container.h"
#include "graph/operators/axes.h"
#include "graph/operators/traits.h"
#include "transformers/matching/views.h"

namespace tenon::core {
namespace {

// Of the views before a conflict, so many are tried with the batch in another place.
constexpr size_t kMaxSuspects = 12;

bool IsRecurrent(const Node& node) {
  return IsAmong(node.op().name(), "GRU LSTM RNN com.microsoft.DynamicQuantizeLSTM");
}

// Whether its results at one index of this axis of its first input depend on the other indices,
// although the axis keeps its size.
bool MixesAlong(const Node& node, int axis, int rank) {
  const Op& op = node.op();
  if (IsRecurrent(node)) return axis == op.Int("layout", 0);
  const bool is_softmax = IsAmong(op.name(), "Hardmax LogSoftmax Softmax");
  if (!is_softmax && !IsAmong(op.name(), "LayerNormalization RMSNormalization")) return false;
  const bool flattens = !is_softmax || op.opset() < 13;
  const int first = ResolveAxis(op.Int("axis", is_softmax && flattens ? 1 : -1), rank).value_or(0);
  return flattens ? axis >= first : axis == first;
}

// One pass over the graph, with given choices for its views.
class Sweep {
 public:
  struct Choice {
    int taken = 0;
    // How many places there are that move no element, and how many in all.
    int in_order = 0;
    int all = 0;
  };
  using Choices = absl::flat_hash_map<const Node*, Choice>;

  Sweep(const Batch& batch, Transaction& transaction, Choices& choices)
      : batch_(batch), freed_(batch.freed), transaction_(transaction), choices_(choices) {}

  Status Visit(const Node& node) {
    Rewriter rewriter(transaction_, node);
    Builder b(rewriter);
    ValueList inputs = node.inputs();
    if (node.Is("CastLike")) inputs.pop_back();
    const auto source = absl::c_find_if(inputs, [&](const Value* x) { return PlaceIn(x); });
    if (node.Is("Shape") || node.Is("Size")) return OkStatus();
    if (source == inputs.end()) return Conflict(node, freed_.FindBakedSize(node));
    const Value* x = *source;
    const BatchPlace place = PlaceIn(x).value_or(BatchPlace());
    if (x == inputs[0] && IsOldView(node, rewriter)) return RepairView(node, place, b);
    if (x == inputs[0] && MixesAlong(node, place.axis, shape(x).size())) {
      const Status mixes = Conflict(node, "it runs along the batch");
      return IsRecurrent(node) ? absl::OutOfRangeError(mixes.message()) : mixes;
    }
    if (x == inputs[0] && IsAmong(node.op().name(), "GatherND ScatterND") && !PlaceIn(inputs[1]) &&
        batch_.old_size == 1 && !node.op().Flag("batch_dims"))
      return RepairIndexing(node, b);
    if (x == inputs[0]) RepairSizeOperand(node, place, b);
    RepeatOperands(node, *x, place, b);
    const Node& repaired = Commit(node);
    RETURN_IF_ERROR(Conflict(node, freed_.FindBakedSize(repaired)));
    return Conflict(node, Follow(repaired, *x, place));
  }

  std::optional<BatchPlace> PlaceIn(const Value* value) const {
    if (const auto found = places_.find(value); found != places_.end()) return found->second;
    if (!value || !fact(value).is_tensor()) return std::nullopt;
    const Dims dims = shape(value);
    const auto axis = absl::c_find_if(dims, [&](const Dim& dim) { return freed_.AreIn(dim); });
    if (axis == dims.end()) return std::nullopt;
    return BatchPlace{static_cast<int>(axis - dims.begin())};
  }

 private:
  const Fact& fact(const Value* value) const { return transaction_.inference().fact(value); }
  Dims shape(const Value* value) const { return fact(value).shape.value_or(Dims()); }

  static Status Conflict(const Node& node, std::string_view why) {
    return why.empty() ? OkStatus() : Invalid(Path(node), ": ", why);
  }

  // Gives the node, or the one that has taken its place.
  const Node& Commit(const Node& node) {
    const Node* heir = &node;
    for (const auto& [old_value, new_value] : transaction_.replacements())
      heir = old_value == node.output(0) ? new_value->producer() : heir;
    CommitRepair(transaction_);
    return *heir;
  }

  Status Replace(const Node& node, const Value* y, const BatchPlace& place, Builder& b) {
    if (!y) return Conflict(node, "its shape cannot be computed from those of the inputs");
    places_.try_emplace(y, place);
    (void)b.rewriter().Replace(node.output(0), y);
    CommitRepair(transaction_);
    return OkStatus();
  }

  // Taking the only row of a batch is a view too.
  bool IsOldView(const Node& node, const Rewriter& rewriter) const {
    if (!node.Is("Gather")) return HasTrait(node.op(), Trait::kView) && !node.Is("Identity");
    const Dims x = shape(node.input(0));
    const std::optional<Dims> old = freed_.OldShape(node, rewriter);
    const StatusOr<int> axis = ResolveAxis(node.op().Int("axis", 0), x.size());
    return old && axis.ok() && x[*axis] == batch_.size && batch_.old_size == 1 &&
           fact(node.input(1)).Scalar().is_constant();
  }

  Status RepairView(const Node& node, const BatchPlace& from, Builder& b) {
    const Value* x = node.input(0);
    const Value* target = node.Is("Reshape") ? node.input(1) : nullptr;
    const std::optional<Dims> old = freed_.OldShape(node, b.rewriter());
    if (!old) return Conflict(node, freed_.FindBakedSize(node));
    std::vector<BatchPlace> places = batch_.PlacesIn(*old, from.Rounds(shape(x)));
    const auto is_as_it_is = [&](const BatchPlace& place) {
      return SurelySame(batch_.Grown(*old, place), shape(node.output(0))) &&
             freed_.FindBakedSize(node).empty();
    };
    // A -1 may catch the batch by accident.
    if (target ? freed_.AreIn(fact(target).contents) : shape(x)[from.axis] == batch_.size)
      absl::c_stable_partition(places, is_as_it_is);
    Choice& choice = choices_[&node];
    choice.in_order = places.size();
    for (int axis = 0; batch_.old_size == 1 && axis < old->size(); ++axis) {
      if (!absl::c_linear_search(places, BatchPlace{axis})) places.push_back({axis});
    }
    std::stable_partition(places.begin() + choice.in_order, places.end(),
                          [&](const BatchPlace& place) { return (*old)[place.axis] == 1; });
    choice.all = places.size();
    if (places.empty()) return Conflict(node, "it has no axis that could hold the batch");
    const int taken = std::min(choice.taken, choice.all - 1);
    if (taken >= choice.in_order || !is_as_it_is(places[taken]))
      return Replace(node, batch_.Put(x, from, *old, places[taken], b, target), places[taken], b);
    places_[node.output(0)] = places[taken];
    return OkStatus();
  }

  // With the batch on an axis of its own after all others, one row's indices serve for each.
  Status RepairIndexing(const Node& node, Builder& b) {
    const std::optional<Dims> old = freed_.OldShape(node, b.rewriter());
    if (!old) return Conflict(node, "its shape is not known");
    Draft draft = Draft::Of(node);
    for (size_t i = 0; i < draft.inputs.size(); i += 2) {
      const Value*& x = draft.inputs[i];
      Dims longer = freed_.Old(shape(x));
      longer.push_back(1);
      const BatchPlace last{static_cast<int>(longer.size()) - 1};
      const std::optional<BatchPlace> place = PlaceIn(x);
      x = place ? batch_.Put(x, *place, longer, last, b)
                : batch_.Repeat(b.Unsqueeze(x, {last.axis}), last, node.input(0), b);
      if (!x) return Replace(node, nullptr, {}, b);
    }
    const BatchPlace to =
        node.Is("ScatterND") ? PlaceIn(node.input(0)).value_or(BatchPlace()) : BatchPlace();
    const BatchPlace last{static_cast<int>(old->size())};
    const Value* y = old->empty() ? nullptr : batch_.Put(b.Make(draft)[0], last, *old, to, b);
    return Replace(node, y, to, b);
  }

  // Where a Slice, an Expand or a Resize leaves the batch's axis as it was.
  void RepairSizeOperand(const Node& node, const BatchPlace& place, Builder& b) {
    if (!IsAmong(node.op().name(), "Expand Resize Slice")) return;
    const Value* x = node.input(0);
    const Dims from = shape(x);
    const Dims to = shape(node.output(0));
    const Dims old = freed_.OldShape(node, b.rewriter()).value_or(Dims());
    const int back = std::ssize(from) - place.axis;
    if (old.size() < from.size() || old.end()[-back] != freed_.Old(from[place.axis]) ||
        (to.size() == old.size() && to.end()[-back] == from[place.axis]))
      return;
    const Operands operands = b.rewriter().operands(node);
    const auto position_in = [&](const Ints& axes) -> int {
      const auto is_it = [&](int64_t axis) { return axis == place.axis || axis == -back; };
      return axes.empty() ? place.axis : absl::c_find_if(axes, is_it) - axes.begin();
    };
    const auto set_entry = [&](int input, int i, const Value* entry) {
      const Value* list = node.input(input);
      const int length = list ? fact(list).StaticShape().value_or(Shape{0})[0] : 0;
      if (i < 0) i += length;
      if (i < 0 || i >= length || !entry) return;
      const Value* parts[] = {b.Slice(list, 0, 0, i), b.Cast(entry, b.dtype(list)),
                              b.Slice(list, 0, i + 1, length)};
      (void)b.rewriter().SetInput(node, input, b.Concat(parts, 0));
    };
    if (node.Is("Expand")) return set_entry(1, -back, b.List({1}));
    const int i =
        position_in(operands.IntsParam("axes", node.Is("Slice") ? 3 : 4).value_or(Ints()));
    if (node.Is("Resize")) return set_entry(3, i, freed_.MakeSize(from[place.axis], x, b));
    if (node.op().opset() >= 10) {
      const bool is_narrow = b.dtype(node.input(2)) == DType::kInt32;
      return set_entry(2, i, b.List({is_narrow ? INT32_MAX : INT64_MAX}));
    }
    Draft draft = Draft::Of(node);
    Ints ends = draft.op.IntList("ends");
    if (i < ends.size()) ends[i] = INT64_MAX;
    draft.Set("ends", ends);
    (void)b.rewriter().Replace(node, b.Make(draft));
  }

  // The axis of input `i` that must match the batch's axis in `x`, or -1.
  int MatchingAxis(const Node& node, int i, const Value& x, const BatchPlace& place) const {
    const std::string& name = node.op().name();
    if (IsRecurrent(node)) return i == 4 ? 0 : i == 5 || i == 6 ? place.axis : -1;
    if (node.Is("Concat")) {
      const StatusOr<int> joined = ResolveAxis(node.op().Int("axis", 0), shape(&x).size());
      return joined.value_or(place.axis) == place.axis ? -1 : place.axis;
    }
    if (IsAmong(name, "GatherElements GridSample Scatter ScatterElements")) return place.axis;
    const Dims own = shape(node.input(i));
    // These take an angle or a position for each token.
    if (node.Is("RotaryEmbedding")) return i == 3 || own.size() == 3 ? 0 : -1;
    if (node.Is("com.microsoft.RotaryEmbedding")) return i == 1 && own.size() == 2 ? 0 : -1;
    if (node.Is("com.microsoft.EmbedLayerNormalization")) return i == 1 || i == 7 ? 0 : -1;
    const int axis = place.axis + std::ssize(own) - std::ssize(shape(&x));
    const bool broadcasts = HasTrait(node.op(), Trait::kElementwise) ||
                            (node.Is("Gemm") && i == 2) || (node.Is("Attention") && i < 4) ||
                            (node.Is("MatMul") && axis + 2 < std::ssize(own));
    return broadcasts && axis >= 0 && own[axis] != 1 ? axis : -1;
  }

  // Constants were folded for the rows that there were.
  void RepeatOperands(const Node& node, const Value& x, const BatchPlace& place, Builder& b) {
    for (int i = 0; i < node.num_inputs(); ++i) {
      const Value* operand = node.input(i);
      if (!operand || PlaceIn(operand) || node.Is("CastLike")) continue;
      const int axis = MatchingAxis(node, i, x, place);
      if (axis < 0 || axis >= fact(operand).rank() ||
          shape(operand)[axis] != freed_.Old(shape(&x)[place.axis]))
        continue;
      if (const Value* repeated = batch_.Repeat(operand, {axis, place.outer}, &x, b)) {
        places_[repeated] = {axis, place.outer};
        (void)b.rewriter().SetInput(node, i, repeated);
      }
    }
  }

  // Notes where the outputs have the batch, or says why they do not.
  std::string_view Follow(const Node& node, const Value& x, const BatchPlace& place) {
    const Dim size = shape(&x)[place.axis];
    for (const Value* input : node.inputs()) {
      const std::optional<BatchPlace> other = PlaceIn(input);
      if (other && shape(input)[other->axis] == size && other->outer != place.outer)
        return "its inputs have the rows of the batch in different orders";
    }
    for (const Value* y : node.outputs()) {
      const Dims dims = shape(y);
      const auto count = absl::c_count_if(dims, [&](const Dim& dim) { return freed_.AreIn(dim); });
      if (count > 1) return "it pairs each row of the batch with the others";
      if (count == 0 && y->index() == 0 && fact(y).is_exact() && node.subgraphs().empty())
        return "it combines the rows of the batch, or picks among them";
      std::optional<BatchPlace> own = PlaceIn(y);
      if (!own) continue;
      // Tile and Concat may go through the batch several times.
      const Dim outer = ExactQuotient(place.outer * dims[own->axis], size);
      if (outer.is_known() && node.subgraphs().empty()) own->outer = outer;
      places_[y] = *own;
    }
    return "";
  }

  const Batch& batch_;
  const FreedDims& freed_;
  Transaction& transaction_;
  Choices& choices_;
  BatchPlaces places_;
};

class Search {
 public:
  Search(const Batch& batch, Transaction& transaction) : batch_(batch), transaction_(transaction) {
    List(transaction.model().graph());
  }

  StatusOr<BatchPlaces> Run() {
    for (Progress best = Try(); best.reached < nodes_.size();) {
      transaction_.RollbackAll();
      if (!Advance(best)) return best.conflict;
    }
    return std::move(places_);
  }

 private:
  struct Progress {
    size_t reached = 0;
    Status conflict;
  };

  // Each node comes after those in its subgraphs, on which its outputs' shapes depend.
  void List(const Graph& graph) {
    for (const Node& node : graph.nodes()) {
      for (const Graph* subgraph : node.subgraphs()) List(*subgraph);
      nodes_.push_back(&node);
    }
  }

  Progress Try() {
    Sweep sweep(batch_, transaction_, choices_);
    for (size_t i = 0; i < nodes_.size(); ++i) {
      if (Status conflict = sweep.Visit(*nodes_[i]); !conflict.ok()) return {i, conflict};
    }
    const auto note = [&](const Value* value) {
      if (const std::optional<BatchPlace> place = sweep.PlaceIn(value)) places_[value] = *place;
    };
    const Graph& graph = transaction_.model().graph();
    absl::c_for_each(graph.inputs(), note);
    for (const Node& node : graph.nodes()) absl::c_for_each(node.outputs(), note);
    return {nodes_.size()};
  }

  // The views upstream of a node that have another place for the batch, the nearest first.
  std::vector<const Node*> FindSuspects(size_t index) const {
    std::vector<const Node*> suspects;
    std::set<const Node*> upstream = {nodes_[index]};
    for (size_t i = index + 1; i-- > 0 && suspects.size() < kMaxSuspects;) {
      if (!upstream.contains(nodes_[i])) continue;
      ForEachRead(*nodes_[i], [&](const Value& value) { upstream.insert(value.producer()); });
      const auto choice = choices_.find(nodes_[i]);
      if (choice != choices_.end() && choice->second.all > 1) suspects.push_back(nodes_[i]);
    }
    return suspects;
  }

  // Changes one choice so that the sweep gets further. Moving elements is the last resort.
  bool Advance(Progress& best) {
    const Sweep::Choices before = choices_;
    const std::vector<const Node*> suspects = FindSuspects(best.reached);
    for (const bool moves : {false, true}) {
      for (const Node* view : suspects) {
        const auto [taken, in_order, all] = before.at(view);
        for (int other = moves ? in_order : 0; other < (moves ? all : in_order); ++other) {
          if (other == taken) continue;
          choices_ = before;
          choices_[view].taken = other;
          if (Progress progress = Try(); progress.reached > best.reached) {
            best = std::move(progress);
            return true;
          }
          transaction_.RollbackAll();
        }
      }
    }
    return false;
  }

  const Batch& batch_;
  Transaction& transaction_;
  std::vector<const Node*> nodes_;
  Sweep::Choices choices_;
  BatchPlaces places_;
};

}  // namespace

StatusOr<BatchPlaces> RepairBatch(const Batch& batch, Transaction& transaction) {
  return Search(batch, transaction).Run();
}

}  // namespace tenon::core
