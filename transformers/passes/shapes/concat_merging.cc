// Concat(a, Concat(b, c)) -> Concat(a, b, c), along one axis.
#include "transformers/matching/builders.h"
#include "transformers/matching/producers.h"
#include "transformers/matching/pruning.h"

namespace tenon::core {
namespace {

int64_t AxisOf(const Node& concat, const Rewriter& rewriter) {
  const int64_t axis = concat.op().Int("axis", 0);
  return axis < 0 ? axis + std::max(0, rewriter.fact(concat.output(0)).rank()) : axis;
}

// How often one Concat may read another. Each read repeats the other's parts.
constexpr int kMaxReads = 8;

// Whether `value` is a Concat that can be merged into its one user.
bool IsNested(const Value* value, const Rewriter& rewriter) {
  const Node* inner = ProducerIf(value, "Concat");
  if (!inner) return false;
  const Node& outer = (*value->uses().begin()).user();
  int reads = 0;
  for (const Use& use : value->uses()) {
    if (&use.user() != &outer || ++reads > kMaxReads) return false;
  }
  // A chain that doubles at each link must not be written out.
  const auto is_concat = [](const Value* part) { return ProducerIf(part, "Concat") != nullptr; };
  if (reads > 1 &&
      (inner->num_inputs() > kMaxReads || std::ranges::any_of(inner->inputs(), is_concat)))
    return false;
  return outer.Is("Concat") && &outer.graph() == &inner->graph() &&
         AxisOf(outer, rewriter) == AxisOf(*inner, rewriter);
}

// Concat skips an empty part of any shape, but a model in which that shows does not load.
bool HaveMismatchedDims(absl::Span<const Value* const> parts, int64_t axis,
                        const Rewriter& rewriter) {
  Dims numbers;
  for (const Value* part : parts) {
    const Dims shape = rewriter.fact(part).shape.value_or(Dims());
    numbers.resize(std::max(numbers.size(), shape.size()));
    for (int64_t i = 0; i < std::ssize(shape); ++i) {
      if (i == axis || !shape[i].is_constant()) continue;
      if (SurelyDiffer(std::exchange(numbers[i], shape[i]), shape[i])) return true;
    }
  }
  return false;
}

Outcome Merge(const Node& concat, Rewriter& rewriter) {
  // Merging a long chain link by link would take quadratic time.
  if (IsNested(concat.output(0), rewriter))
    return Decline("it will be merged into the Concat that reads it");
  std::vector<const Value*> pending = concat.inputs();
  std::vector<const Value*> parts;
  bool merged = false;
  while (!pending.empty()) {
    const Value* part = pending.back();
    pending.pop_back();
    if (IsNested(part, rewriter)) {
      std::ranges::copy(part->producer()->inputs(), std::back_inserter(pending));
      merged = true;
    } else {
      parts.push_back(part);
    }
  }
  if (!merged) return Decline("no input is a Concat along its axis that only it reads");
  if (HaveMismatchedDims(parts, AxisOf(concat, rewriter), rewriter))
    return Decline("its parts fit only while some are empty");
  std::ranges::reverse(parts);
  return ReplaceAndPrune(concat.output(0), Remake(concat, parts, rewriter), rewriter);
}

}  // namespace

Transformer ConcatMerging() { return {"Merges nested Concats along one axis", {"Concat"}, Merge}; }

}  // namespace tenon::core
