// Op(x, ...) -> x, when the facts prove that the operator leaves x as it is.
#include "absl/algorithm/container.h"
#include "graph/operators/axes.h"
#include "transformers/matching/prediction.h"

namespace tenon::core {
namespace {

// For operators that cannot change an element without changing the shape.
bool KeepsShape(const Node& node, const Rewriter& rewriter) {
  return SurelyAlike(rewriter.fact(node.input(0)), rewriter.fact(node.output(0)));
}

bool HasOneInput(const Node& node, const Rewriter& /*rewriter*/) { return node.num_inputs() == 1; }
bool HasOnePart(const Node& node, const Rewriter& /*rewriter*/) { return node.num_outputs() == 1; }

bool KeepsType(const Node& node, const Rewriter& rewriter) {
  const DType dtype = rewriter.fact(node.input(0)).dtype;
  // A cast to an 8-bit float saturates infinities.
  return dtype != DType::kUnknown && dtype == rewriter.fact(node.output(0)).dtype &&
         !(IsFloat(dtype) && BitWidth(dtype) <= 8);
}

bool MovesOnlyUnitAxes(const Node& node, const Rewriter& rewriter) {
  const auto* given = node.op().Find<Ints>("perm");
  if (given && absl::c_is_sorted(*given)) return true;
  const Dims x = rewriter.fact(node.input(0)).shape.value_or(Dims());
  StatusOr<Ints> perm = ResolvePermutation(node.op(), static_cast<int>(x.size()));
  if (!KeepsShape(node, rewriter) || !perm.ok()) return false;
  const auto is_unit = [&](int64_t axis) { return x[axis] == 1; };
  return std::is_sorted(perm->begin(), std::remove_if(perm->begin(), perm->end(), is_unit));
}

bool PadsNothing(const Node& node, const Rewriter& rewriter) {
  const std::optional<Ints> pads = rewriter.operands(node).IntsParam("pads", 1);
  return pads && absl::c_count(*pads, 0) == std::ssize(*pads);
}

bool IsNotTraining(const Node& node, const Rewriter& rewriter) {
  return !node.input(2) || rewriter.fact(node.input(2)).Scalar() == 0;
}

// Whether the indices are 0, 1, 2, ..., and as many as the axis is long.
bool GathersAll(const Node& node, const Rewriter& rewriter) {
  const Fact& indices = rewriter.fact(node.input(1));
  if (indices.rank() != 1 || !KeepsShape(node, rewriter)) return false;
  if (const Node* range = rewriter.Inspect(node.input(1)); range && range->Is("Range")) {
    return rewriter.fact(range->input(0)).Scalar() == 0 &&
           rewriter.fact(range->input(2)).Scalar() == 1;
  }
  const std::optional<Dims> elements = indices.Elements();
  int64_t next = 0;
  return elements && absl::c_all_of(*elements, [&](const Dim& index) { return index == next++; });
}

struct NoOp {
  std::string_view op;
  bool (*is_proved)(const Node&, const Rewriter&);
};

constexpr NoOp kNoOps[] = {
    {"Cast", KeepsType},        {"CastLike", KeepsType},
    {"Concat", HasOneInput},    {"Dropout", IsNotTraining},
    {"Expand", KeepsShape},     {"Flatten", KeepsShape},
    {"Gather", GathersAll},     {"Max", HasOneInput},
    {"Mean", HasOneInput},      {"Min", HasOneInput},
    {"Pad", PadsNothing},       {"ReduceMax", KeepsShape},
    {"ReduceMean", KeepsShape}, {"ReduceMin", KeepsShape},
    {"ReduceProd", KeepsShape}, {"ReduceSum", KeepsShape},
    {"Reshape", KeepsShape},    {"Split", HasOnePart},
    {"Squeeze", KeepsShape},    {"Sum", HasOneInput},
    {"Tile", KeepsShape},       {"Transpose", MovesOnlyUnitAxes},
};

Outcome Eliminate(const Node& node, Rewriter& rewriter) {
  const Value* output = node.output(0);
  if (!output->is_used()) return Decline("its first output is not used");
  const bool stays = node.num_outputs() > 1 && node.output(1)->is_used();
  for (const Use& use : output->uses()) {
    if (stays && use.user().is_return() && !node.graph().owner())
      return Decline("it would only gain an Identity");
  }
  const NoOp* row = std::ranges::find(kNoOps, node.op().name(), &NoOp::op);
  if (!row->is_proved(node, rewriter)) return Decline("it may change its input");
  if (!SaysAsMuch(rewriter.fact(node.input(0)), output, rewriter))
    return Decline("more is known of its output than of its input");
  return rewriter.Replace(output, node.input(0));
}

}  // namespace

Transformer NoOpElimination() {
  std::vector<std::string> roots;
  for (const NoOp& row : kNoOps) roots.emplace_back(row.op);
  return {"Removes a Cast, a Reshape, a Pad or the like that changes nothing", std::move(roots),
          Eliminate};
}

}  // namespace tenon::core
