// Reads tensors directly where a graph passes them through a sequence or an optional.
//
//   SequenceAt(SequenceInsert(SequenceConstruct(a), b), 1)  ->  b
//   ConcatFromSequence(SequenceConstruct(a, b))             ->  Concat(a, b)
//   SequenceAt(SplitToSequence(x), 1)                       ->  the second output of Split(x)
//   OptionalGetElement(Optional(x))                         ->  x
#include "graph/operators/axes.h"
#include "transformers/matching/builders.h"
#include "transformers/matching/prediction.h"
#include "transformers/matching/producers.h"

namespace tenon::core {
namespace {

using Items = std::vector<const Value*>;

// Each reader of a sequence follows it back to its start.
constexpr size_t kMaxEdits = 256;

// Counted from the front. Nothing unless it is a number from -count up to `last`.
std::optional<int64_t> Position(const Value* position, int64_t count, int64_t last,
                                const Rewriter& rewriter) {
  const Dim given = position ? rewriter.fact(position).Scalar() : last;
  if (!given.is_constant() || given.offset() < -count || given.offset() > last || last < 0)
    return std::nullopt;
  return given.offset() < 0 ? given.offset() + count : given.offset();
}

std::optional<Items> ItemsOf(const Value* sequence, const Rewriter& rewriter) {
  std::vector<const Node*> edits;
  const Node* start = sequence->producer();
  for (; start && (start->Is("SequenceInsert") || start->Is("SequenceErase"));
       start = start->input(0)->producer()) {
    if (edits.size() == kMaxEdits) return std::nullopt;
    edits.push_back(start);
  }
  if (!start || !(start->Is("SequenceConstruct") || start->Is("SequenceEmpty")))
    return std::nullopt;
  Items items = start->inputs();
  for (; !edits.empty(); edits.pop_back()) {
    const Node& edit = *edits.back();
    const bool inserts = edit.Is("SequenceInsert");
    const int64_t count = std::ssize(items);
    const std::optional<int64_t> at =
        Position(edit.input(inserts ? 2 : 1), count, inserts ? count : count - 1, rewriter);
    if (!at) return std::nullopt;
    if (inserts) {
      items.insert(items.begin() + *at, edit.input(1));
    } else {
      items.erase(items.begin() + *at);
    }
  }
  return items;
}

Outcome ResolveAt(const Node& node, const Items& items, Rewriter& rewriter) {
  const int64_t count = std::ssize(items);
  const std::optional<int64_t> at = Position(node.input(1), count, count - 1, rewriter);
  if (!at) return Decline("the position is not known");
  if (!SaysAsMuch(rewriter.fact(items[*at]), node.output(0), rewriter))
    return Decline("less would be known of its output");
  return rewriter.Replace(node.output(0), items[*at]);
}

Outcome ResolveConcat(const Node& node, const Items& items, Rewriter& rewriter) {
  if (node.op().Flag("new_axis")) return Decline("each item would need an Unsqueeze");
  const Op concat("", "Concat", rewriter.opset(), {{"axis", node.op().Int("axis", 0)}});
  Operands::Inputs facts;
  for (const Value* item : items) facts.push_back(&rewriter.fact(item));
  if (!SaysAsMuch(Predict(concat, facts, rewriter), node.output(0), rewriter))
    return Decline("less would be known of its output");
  return rewriter.Replace(node.output(0), rewriter.Make("Concat", items, concat.attributes()));
}

// The parts' sizes along the axis, if all are numbers.
std::optional<Ints> PartSizes(const Node& split, int axis, const Rewriter& rewriter) {
  const Fact& sequence = rewriter.fact(split.output(0));
  if (!sequence.length.is_constant() || sequence.length.upper() > kMaxEdits) return std::nullopt;
  if (!split.input(1)) return Ints(sequence.length.offset(), 1);
  Ints sizes;
  for (const Dims& item : sequence.items) {
    if (!item[axis].is_constant()) return std::nullopt;
    sizes.push_back(item[axis].offset());
  }
  return sizes;
}

Outcome ResolveSplit(const Node& node, Rewriter& rewriter) {
  const int rank = rewriter.fact(node.input(0)).rank();
  const StatusOr<int> axis = ResolveAxis(node.op().Int("axis", 0), std::max(rank, 0));
  const std::optional<Ints> sizes = axis.ok() ? PartSizes(node, *axis, rewriter) : std::nullopt;
  if (!sizes || sizes->empty()) return Decline("the sizes of the parts are not known");
  const int64_t count = std::ssize(*sizes);
  std::vector<std::pair<int64_t, const Node*>> reads;
  for (const Use& use : node.output(0)->uses()) {
    const Node& reader = use.user();
    const auto at = reader.Is("SequenceAt") ? Position(reader.input(1), count, count - 1, rewriter)
                                            : std::nullopt;
    if (!at) return Decline("the sequence itself is needed");
    reads.emplace_back(*at, &reader);
  }
  // The order of uses depends on earlier edits.
  std::ranges::sort(reads, {}, [](const auto& r) { return std::pair(r.first, r.second->id()); });
  const Node& split = MakeWithList("Split", node.input(0), "split", *sizes, rewriter,
                                   {{"axis", int64_t{*axis}}}, static_cast<int>(count));
  const bool squeezes = !node.input(1) && !node.op().Flag("keepdims", true);
  for (const auto& [at, reader] : reads) {
    const Value* part = split.output(static_cast<int>(at));
    if (squeezes) part = MakeWithList("Squeeze", part, "axes", {*axis}, rewriter).output(0);
    (void)rewriter.Replace(reader->output(0), part);
  }
  return rewriter.Erase(node);
}

Outcome ResolveOptional(const Node& node, Rewriter& rewriter) {
  const Node* optional = ProducerIf(node.input(0), "Optional");
  if (!optional || !optional->input(0)) return Decline("the element is not known");
  return rewriter.Replace(node.output(0), optional->input(0));
}

Outcome Resolve(const Node& node, Rewriter& rewriter) {
  if (node.Is("OptionalGetElement")) return ResolveOptional(node, rewriter);
  if (node.Is("SplitToSequence")) return ResolveSplit(node, rewriter);
  const std::optional<Items> items = ItemsOf(node.input(0), rewriter);
  if (!items || items->empty()) return Decline("the items are not known");
  return node.Is("SequenceAt") ? ResolveAt(node, *items, rewriter)
                               : ResolveConcat(node, *items, rewriter);
}

}  // namespace

Transformer SequenceResolution() {
  return {.summary = "Replaces operators on sequences and optionals by operators on plain tensors",
          .roots = {"ConcatFromSequence", "OptionalGetElement", "SequenceAt", "SplitToSequence"},
          .apply = Resolve,
          .reveals_shapes = true};
}

}  // namespace tenon::core
