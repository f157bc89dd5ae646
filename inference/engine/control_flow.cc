#include "inference/engine/control_flow.h"

#include "absl/algorithm/container.h"
#include "graph/operators/axes.h"
#include "graph/operators/control_flow.h"

namespace tenon::core {
namespace {

using Facts = std::vector<Fact>;

// Each round of a loop repeats the rounds of the loops inside it. Deeper loops than this assume
// nothing of their carried shapes, which takes one round, so that the cost stays polynomial.
constexpr int kMaxIteratedDepth = 3;
constexpr int kMaxRounds = 6;

bool Fails(const Facts& results) { return std::ranges::any_of(results, &Fact::is_never); }

void CheckTypes(RuleContext& c, const Fact& a, const Fact& b, std::string_view what) {
  if (!TypesConflict(a, b)) return;
  c.finding().failure =
      absl::FailedPreconditionError(absl::StrCat(what, " ", ToString(a), " and ", ToString(b)));
}

Fact TypeOnly(const Fact& fact) {
  return {fact.kind, fact.presence == Presence::kNotOptional ? fact.presence : Presence::kMaybe,
          fact.dtype};
}

// Forgets whatever may change between iterations in `body`.
Fact Outside(Fact fact, const Graph& body) {
  const int depth = LoopDepth(body);
  ForEachDim(fact, [&](Dim& dim) {
    if (dim.loop_depth() >= depth) dim = Dim::Unknown();
  });
  return fact;
}

const Graph* InferIf(const Node& node, RuleContext& c, InferBody infer_body) {
  const Graph* branches[] = {node.subgraph("else_branch"), node.subgraph("then_branch")};
  const Facts results[] = {infer_body(*branches[0], {}), infer_body(*branches[1], {})};
  const Dim condition = c.input(0).Scalar();
  const auto may_give = [&](int branch) {
    return condition.MayBe(branch) && !Fails(results[branch]);
  };
  for (int i = 0; i < c.num_outputs(); ++i) {
    CheckTypes(c, results[1][i], results[0][i], "its branches give");
    c.output(i) = Join(may_give(1) ? results[1][i] : Fact::Never(),
                       may_give(0) ? results[0][i] : Fact::Never());
  }
  if (condition.is_constant()) return branches[condition == 0 ? 0 : 1];
  if (!may_give(0) && !may_give(1))
    c.finding().failure.Update(Invalid("neither branch can succeed"));
  return nullptr;
}

// The body of a Loop or a Scan, some of whose inputs are its own results from the trip before.
struct Recurrence {
  // Widens the carried inputs until they cover what the body gives back, and returns its results.
  Facts Settle(RuleContext& c, InferBody infer_body) {
    for (int i = first_input; i < first_input + count; ++i) {
      const Declaration* declared = body.inputs()[i]->declaration();
      if (declared && declared->type.optional && inputs[i].presence == Presence::kNotOptional) {
        inputs[i].presence = Presence::kPresent;
      }
    }
    for (int round = LoopDepth(body) > kMaxIteratedDepth ? kMaxRounds : 0;; ++round) {
      const bool gives_up = round == kMaxRounds;
      for (int i = first_input; gives_up && i < first_input + count; ++i)
        inputs[i] = TypeOnly(inputs[i]);
      Facts results = infer_body(body, inputs);
      bool widened = false;
      for (int i = 0; i < count; ++i) {
        Fact& carried = inputs[first_input + i];
        CheckTypes(c, carried, results[first_result + i], "a carried value is both");
        Fact joined = Join(carried, Outside(results[first_result + i], body));
        widened |= joined != carried;
        carried = std::move(joined);
      }
      if (!widened || gives_up) return results;
    }
  }

  // The carried values after the last trip.
  void SetFinal(RuleContext& c, const Facts& results, bool runs) const {
    for (int i = 0; i < count; ++i) {
      const Fact& last = results[first_result + i];
      c.output(i) = runs ? Outside(last, body) : inputs[first_input + i];
      if (!last.is_never() && last.presence == Presence::kNotOptional)
        c.output(i).presence = last.presence;
    }
  }

  const Graph& body;
  Facts inputs;
  int first_input;
  int first_result;
  int count;
};

// The results of all trips along a new axis. With no trip there is no item to take a shape from,
// so only the exact dims can be claimed.
StatusOr<Fact> Stacked(const Fact& item, int64_t axis, const Dim& trips) {
  Fact stack = Fact::OfTensor(item.dtype, item.shape);
  if (!stack.shape) return stack;
  for (Dim& dim : *stack.shape) {
    if (trips.lower() < 1 && !dim.is_exact()) dim = Dim::Unknown();
  }
  ASSIGN_OR_RETURN(const int at, ResolveAxis(axis, item.rank() + 1));
  stack.shape->insert(stack.shape->begin() + at, trips);
  return stack;
}

Fact DeclaredResult(const Graph& body, int i) {
  return Fact::OfType(body.notes().outputs[i].type,
                      [](const TypeDim&, int) { return Dim::Unknown(); });
}

// What holds of the items of a Loop's scan output even if there is no trip. onnxruntime then takes
// their shape from the body's declaration, which its own inference may or may not have filled in.
Fact EvenWithNoTrip(const Fact& item, const Fact& declared) {
  if (item.is_never()) return Fact::OfTensor(declared.dtype, declared.shape);
  if (item.rank() == 0 && !declared.shape) return item;
  return Fact::OfTensor(item.dtype, JoinShapes(item.shape, declared.shape));
}

const Graph* InferLoop(const Node& node, RuleContext& c, InferBody infer_body) {
  const Graph& body = *node.subgraphs()[0];
  Recurrence loop{body, {}, 2, 1, std::max(c.num_inputs() - 2, 0)};
  for (const DType dtype : {DType::kInt64, DType::kBool}) {
    const Shape shape = ControlShape(*body.inputs()[loop.inputs.size()]);
    loop.inputs.push_back(Fact::OfTensor(dtype, Dims(shape.begin(), shape.end())));
  }
  // A trip that runs was let in by the condition.
  loop.inputs[1].contents = {1};
  for (int i = 2; i < c.num_inputs(); ++i) loop.inputs.push_back(c.input(i));
  const Facts results = loop.Settle(c, infer_body);

  const Dim limit = c.Has(0) ? Max(c.input(0).Scalar(), 0) : kNoUpperBound;
  const Dim starts = c.Has(1) ? c.input(1).Scalar() : 1;
  const bool runs = limit.lower() >= 1 && starts == 1;
  const bool runs_to_limit = c.Has(0) && starts == 1 && results[0].Scalar() == 1;
  loop.SetFinal(c, results, runs);
  for (int i = loop.count; i < c.num_outputs(); ++i) {
    const Fact item = Outside(results[i + 1], body);
    c.output(i) = *Stacked(runs ? item : EvenWithNoTrip(item, DeclaredResult(body, i + 1)), 0, 1);
    if (c.output(i).shape) c.output(i).shape->front() = runs_to_limit ? limit : Dim::Unknown();
  }
  if (runs && Fails(results)) absl::c_fill(c.finding().outputs, Fact::Never());
  return runs ? &body : nullptr;
}

StatusOr<const Graph*> InferScan(const Node& node, RuleContext& c, InferBody infer_body) {
  const Graph& body = *node.subgraphs()[0];
  const int scanned = static_cast<int>(c.op().Int("num_scan_inputs", 0));
  Recurrence scan{body, {}, 0, 0, c.num_inputs() - scanned};
  Dim trips;
  for (int i = 0; i < c.num_inputs(); ++i) {
    scan.inputs.push_back(i < scan.count ? c.input(i)
                                         : Fact::OfTensor(c.input(i).dtype, c.input(i).shape));
    std::optional<Dims>& shape = scan.inputs.back().shape;
    if (i < scan.count || !shape) continue;
    ASSIGN_OR_RETURN(
        const int axis,
        ResolveAxis(ScanSetting(c.op(), "scan_input_axes", i - scan.count), c.input(i).rank()));
    trips = c.Merge(trips, (*shape)[axis], "the scanned lengths");
    shape->erase(shape->begin() + axis);
  }
  const Facts results = scan.Settle(c, infer_body);
  const bool runs = trips.lower() >= 1;
  scan.SetFinal(c, results, runs);
  for (int i = scan.count; i < c.num_outputs(); ++i) {
    const int64_t axis = ScanSetting(c.op(), "scan_output_axes", i - scan.count);
    ASSIGN_OR_RETURN(c.output(i), Stacked(Outside(results[i], body), axis, trips));
  }
  if (runs && Fails(results)) absl::c_fill(c.finding().outputs, Fact::Never());
  return runs ? &body : nullptr;
}

// Opset 8's Scan runs once for each entry of a batch, and pads each scan output to the full length.
void InferBatchedScan(const Node& node, RuleContext& c, InferBody infer_body) {
  const Graph& body = *node.subgraphs()[0];
  Recurrence scan{
      body, {}, 0, 0, c.num_inputs() - 1 - static_cast<int>(c.op().Int("num_scan_inputs", 0))};
  Dims lead(2);
  for (int i = 1; i < c.num_inputs(); ++i) {
    const int dropped = i <= scan.count ? 1 : 2;
    Fact& item = scan.inputs.emplace_back(Fact::OfTensor(c.input(i).dtype));
    if (c.input(i).rank() < dropped) continue;
    for (int axis = 0; axis < dropped; ++axis)
      lead[axis] = c.Merge(lead[axis], c.shape(i)[axis], "the leading dims");
    item.shape.emplace(c.shape(i).begin() + dropped, c.shape(i).end());
  }
  const Facts results = scan.Settle(c, infer_body);
  for (int i = 0; i < c.num_outputs(); ++i) {
    const Fact item =
        i < scan.count ? scan.inputs[i] : *Stacked(Outside(results[i], body), 0, lead[1]);
    c.output(i) = *Stacked(item, 0, lead[0]);
  }
}

void InferSequenceMap(const Node& node, RuleContext& c, InferBody infer_body) {
  const Graph& body = *node.subgraphs()[0];
  Facts inputs;
  for (int i = 0; i < c.num_inputs(); ++i) {
    const Fact& input = c.input(i);
    inputs.push_back(input.kind == Kind::kSequence ? Fact::OfTensor(input.dtype, input.shape)
                                                   : input);
  }
  const Facts results = infer_body(body, std::move(inputs));
  for (int i = 0; i < c.num_outputs(); ++i) {
    const Fact item = Outside(results[i], body);
    c.output(i) = {.kind = Kind::kSequence,
                   .dtype = item.is_never() ? DeclaredResult(body, i).dtype : item.dtype,
                   .shape = item.shape,
                   .length = c.input(0).length};
  }
}

const Graph* InferCall(const Graph& callee, RuleContext& c, InferBody infer_body) {
  Facts inputs;
  for (int i = 0; i < c.num_inputs(); ++i) {
    if (c.Has(i)) inputs.push_back(c.input(i));
  }
  c.finding().outputs = infer_body(callee, std::move(inputs));
  return &callee;
}

// Where it is not known how the node calls its subgraphs, only their declared types are used.
void InferAsDeclared(const Node& node, InferBody infer_body) {
  for (const Graph* graph : node.subgraphs()) {
    Facts inputs;
    for (const Value* input : graph->inputs()) {
      const Type type = input->declaration() ? input->declaration()->type : Type();
      inputs.push_back(
          TypeOnly(Fact::OfType(type, [](const TypeDim&, int) { return Dim::Unknown(); })));
    }
    infer_body(*graph, std::move(inputs));
  }
}

}  // namespace

int LoopDepth(const Graph& graph) {
  const Node* owner = graph.owner();
  if (!owner) return 0;
  return LoopDepth(owner->graph()) + (graph.is_callee() || owner->Is("If") ? 0 : 1);
}

std::optional<Dims> ShapeWithNoTrip(const Graph& body, int index, const Fact& result) {
  std::optional<Dims> item = result.shape;
  if (const auto& declared = body.notes().outputs[index].type.shape) {
    if (!item || item->size() != declared->size()) item = Dims(declared->size());
    for (size_t i = 0; i < item->size(); ++i) {
      if ((*declared)[i].size >= 0) (*item)[i] = (*declared)[i].size;
    }
  }
  if (!item) return std::nullopt;
  Dims shape = {0};
  for (const Dim& dim : *item) shape.push_back(dim.is_constant() ? dim : 0);
  return shape;
}

std::vector<Fact> BodyInputFacts(const Operands& operands) {
  const Op& op = operands.op();
  Facts inputs;
  if (op.name() == "Loop") {
    inputs = {Fact::OfTensor(DType::kInt64, Dims()), Fact::OfTensor(DType::kBool, Dims())};
  } else if (op.name() != "Scan" && op.name() != "SequenceMap") {
    return inputs;
  }
  const int64_t first_scanned = operands.num_inputs() - op.Int("num_scan_inputs", 0);
  const bool is_batched = op.name() == "Scan" && op.opset() < 9;
  for (int i = is_batched ? 1 : static_cast<int>(inputs.size()); i < operands.num_inputs(); ++i) {
    const Fact& input = operands.input(i);
    Fact& item =
        inputs.emplace_back(op.name() == "Loop" ? TypeOnly(input) : Fact::OfTensor(input.dtype));
    if (op.name() == "SequenceMap") item.shape = input.shape;
    if (op.name() != "Scan" || is_batched || i < first_scanned || !input.shape) continue;
    const StatusOr<int> axis =
        ResolveAxis(ScanSetting(op, "scan_input_axes", i - first_scanned), input.rank());
    if (!axis.ok()) continue;
    item.shape = input.shape;
    item.shape->erase(item.shape->begin() + *axis);
  }
  return inputs;
}

const Graph* InferControlFlow(const Node& node, RuleContext& c, InferBody infer_body) {
  // The node may have failed already, on its types or for want of an input.
  if (c.finding().failure.ok() && !Fails(c.finding().outputs)) {
    if (node.callee()) return InferCall(*node.callee(), c, infer_body);
    if (node.Is("If")) return InferIf(node, c, infer_body);
    if (node.Is("Loop")) return InferLoop(node, c, infer_body);
    if (node.Is("SequenceMap") || (node.Is("Scan") && node.op().opset() < 9)) {
      (node.Is("Scan") ? InferBatchedScan : InferSequenceMap)(node, c, infer_body);
      return nullptr;
    }
    if (node.Is("Scan")) {
      const StatusOr<const Graph*> certain = InferScan(node, c, infer_body);
      if (certain.ok()) return *certain;
      c.finding().failure.Update(certain.status());
    }
  }
  InferAsDeclared(node, infer_body);
  return nullptr;
}

}  // namespace tenon::core
