#include "transformers/conversion/size_repair.h"

#include "absl/algorithm/container.h"
#include "graph/operators/axes.h"
#include "transformers/matching/views.h"

namespace tenon::core {
namespace {

// Gives `size` elements to a run of axes. Just one may grow: which side of a square image is which
// cannot be told from its old sizes.
bool Distribute(const Dim& size, absl::Span<Dim> run) {
  const Dims old(run.begin(), run.end());
  int grown = 0;
  for (size_t axis = 0; axis < run.size(); ++axis) {
    const Dim rest = ExactQuotient(size, Product(old, 0, axis) * Product(old, axis + 1));
    if (old[axis] == 1 || !rest.is_known()) continue;
    run[axis] = rest;
    ++grown;
  }
  return grown == 1;
}

// A Reshape maps runs of its input's axes to runs of its output's with as many elements.
std::optional<Dims> FollowInput(const Dims& from, Dims to, const FreedDims& freed) {
  const Dims old_from = freed.Old(from);
  const Dims old_to = to;
  size_t in = 0;
  size_t out = 0;
  for (size_t in_end = 1; in_end <= from.size(); ++in_end) {
    size_t out_end = out;
    while (out_end <= to.size() && Product(old_to, out, out_end) != Product(old_from, in, in_end))
      ++out_end;
    if (out_end > to.size()) continue;
    const Dim size = Product(from, in, in_end);
    if (freed.AreIn(size) && !Distribute(size, absl::MakeSpan(to).subspan(out, out_end - out)))
      return std::nullopt;
    std::tie(in, out) = std::pair(in_end, out_end);
  }
  return in == from.size() ? std::optional(to) : std::nullopt;
}

void RepairReshape(const Node& node, const FreedDims& freed, Rewriter& rewriter) {
  const std::optional<Dims> from = rewriter.fact(node.input(0)).shape;
  const std::optional<Dims> target = rewriter.fact(node.input(1)).Elements();
  const std::optional<Dims> old = freed.OldShape(node, rewriter);
  if (!from || !freed.AreIn(*from) || !old || !target ||
      !std::ranges::all_of(*target, &Dim::is_known) || freed.AreIn(*target))
    return;
  const std::optional<Dims> to = FollowInput(*from, *old, freed);
  if (!to || to == rewriter.fact(node.output(0)).shape) return;
  Builder b(rewriter);
  if (const Value* y = freed.MakeReshape(node.input(0), *to, b, node.input(1)))
    (void)rewriter.Replace(node.output(0), y);
}

}  // namespace

Status RepairSizes(const FreedDims& freed, Transaction& transaction) {
  std::vector<const Node*> nodes;
  ForEachNode(transaction.model().graph(), [&](const Node& node) { nodes.push_back(&node); });
  for (const Node* node : nodes) {
    Rewriter rewriter(transaction, *node);
    if (node->Is("Reshape")) RepairReshape(*node, freed, rewriter);
    CommitRepair(transaction);
    if (node->is_removed() || !transaction.inference().AlwaysRuns(node->graph())) continue;
    if (const std::string baked = freed.FindBakedSize(*node); !baked.empty())
      return Invalid(Path(*node), ": ", baked);
  }
  return OkStatus();
}

}  // namespace tenon::core
