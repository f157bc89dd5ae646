// Loop(3, true, x) { next = Sin(x) }  ->  Sin(Sin(Sin(x))), if that is only a few nodes.
//
// A scan output becomes a Concat of what each trip gives.
#include "absl/algorithm/container.h"
#include "graph/ir/signature.h"
#include "graph/operators/control_flow.h"
#include "graph/operators/traits.h"
#include "transformers/matching/builders.h"
#include "transformers/matching/prediction.h"

namespace tenon::core {
namespace {

constexpr int64_t kMaxTrips = 8;
constexpr int64_t kMaxNodes = 32;
// A Loop's inputs, and its body's, start with the trip count and the condition.
constexpr int kFirstCarried = 2;

// Nothing unless every run makes the same number of trips.
std::optional<int64_t> TripCount(const Node& loop, const Graph& body, const Rewriter& rewriter) {
  const Dim starts = loop.input(1) ? rewriter.fact(loop.input(1)).Scalar() : 1;
  const Dim limit = loop.input(0) ? Max(rewriter.fact(loop.input(0)).Scalar(), 0) : Dim::Unknown();
  if (starts == 0 || limit == 0) return 0;
  const bool goes_on = limit == 1 || rewriter.fact(body.result(0)).Scalar() == 1;
  return starts == 1 && limit.is_constant() && goes_on ? std::optional(limit.offset())
                                                       : std::nullopt;
}

// Counts no further than the limit. Copies of a seeded random operator would all draw the same, so
// that exceeds it, as does an operator of which nothing is known.
int64_t CountNodes(const Graph& graph, int64_t count = 0) {
  for (const Node& node : graph.nodes()) {
    if (count > kMaxNodes || HasTrait(node.op(), Trait::kRandom) || IsUnknownOperator(node))
      return kMaxNodes + 1;
    count += node.Is("Identity") ? 0 : 1;
    for (const Graph* subgraph : node.subgraphs()) count = CountNodes(*subgraph, count);
  }
  return count;
}

// Copies the body, and gives the outputs that the Loop would have if this trip were its only one.
std::vector<const Value*> MakeTrip(const Node& loop, int64_t trip,
                                   absl::Span<const Value* const> carried, Rewriter& rewriter) {
  const Graph& body = *loop.subgraphs()[0];
  std::vector<const Value*> arguments = {
      rewriter.Constant(Tensor::Scalar(trip).Reshaped(ControlShape(*body.inputs()[0]))),
      rewriter.Constant(Tensor::Scalar(true).Reshaped(ControlShape(*body.inputs()[1])))};
  absl::c_copy(carried, std::back_inserter(arguments));
  const Node* before = loop.previous();
  std::vector<const Value*> results = rewriter.Copy(body, arguments);
  // The names of one graph's nodes must differ.
  for (const Node* copy = loop.previous(); copy != before; copy = copy->previous()) {
    if (!copy->name().empty())
      rewriter.SetName(
          *copy, absl::StrCat(loop.name().empty() ? loop.output(0)->name() : loop.name(), ">", trip,
                              ">", copy->name()));
  }
  results.erase(results.begin());
  for (size_t i = carried.size(); i < results.size(); ++i)
    results[i] = MakeWithList("Unsqueeze", results[i], "axes", {0}, rewriter).output(0);
  return results;
}

Outcome Unroll(const Node& loop, Rewriter& rewriter) {
  const Graph& body = *loop.subgraphs()[0];
  const std::optional<int64_t> trips = TripCount(loop, body, rewriter);
  if (!trips) return Decline("its count of trips is not constant");
  const int num_carried = std::max(loop.num_inputs() - kFirstCarried, 0);
  const int num_scanned = loop.num_outputs() - num_carried;
  if (*trips == 0 && num_scanned > 0) return Decline("it has a scan output and makes no trip");
  if (*trips > kMaxTrips || *trips * (CountNodes(body) + num_scanned) > kMaxNodes)
    return Decline("it would be too many nodes, or its body is random");
  const auto is_plain = [&](const Value* value) {
    const Fact& fact = rewriter.fact(value);
    // A run keeps float16 in float, and rounds it only where it leaves its graph.
    return !fact.is_never() && fact.presence == Presence::kNotOptional &&
           fact.dtype != DType::kFloat16;
  };
  if (!absl::c_all_of(body.inputs(), is_plain) ||
      !absl::c_all_of(body.return_node().inputs(), is_plain))
    return Decline("it carries an optional or float16, or its body cannot succeed");

  const Node* before = loop.previous();
  std::vector<const Value*> outputs;
  for (int i = 0; i < num_carried; ++i) {
    outputs.push_back(loop.input(kFirstCarried + i));
    // A Concat skips an empty part of other dims, but onnxruntime refuses one that it can see.
    if (absl::c_linear_search(rewriter.fact(outputs[i]).shape.value_or(Dims()), Dim(0)))
      return Decline("it starts from an empty tensor");
  }
  std::vector<std::vector<const Value*>> items(num_scanned);
  for (int64_t trip = 0; trip < *trips; ++trip) {
    outputs = MakeTrip(loop, trip, outputs, rewriter);
    for (int i = 0; i < num_scanned; ++i) items[i].push_back(outputs[num_carried + i]);
    outputs.resize(num_carried);
  }
  for (const std::vector<const Value*>& scanned : items)
    outputs.push_back(rewriter.Make("Concat", scanned, {{"axis", int64_t{0}}}));
  for (const Node* copy = loop.previous(); copy != before; copy = copy->previous()) {
    if (!rewriter.failure(*copy).ok()) return rewriter.Abandon("one of its trips cannot succeed");
  }
  for (const Value* output : loop.outputs()) {
    if (!SaysAsMuch(rewriter.fact(outputs[output->index()]), output, rewriter))
      return rewriter.Abandon("less would be known of an output");
  }
  return rewriter.Replace(loop, outputs);
}

}  // namespace

Transformer LoopUnrolling() {
  return {.summary = "Writes out the trips of a small Loop whose count of trips is constant",
          .roots = {"Loop"},
          .apply = Unroll,
          .reveals_shapes = true};
}

}  // namespace tenon::core
