#include "runtime/execution/program.h"

#include <set>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_join.h"
#include "graph/ir/contrib_attributes.h"
#include "graph/operators/axes.h"
#include "graph/operators/traits.h"
#include "inference/engine/control_flow.h"
#include "runtime/execution/step_choice.h"

namespace tenon::core {
namespace {

bool RunsBlocks(const Node& node) {
  return RunsOneBlock(node) || node.Is("Loop") || node.Is("Scan") || node.Is("SequenceMap");
}

// What gives the shape of a stack of no items. A Loop's has the dims of an item that are declared
// or inferred as numbers, as in onnxruntime, which is more than inference may claim.
Fact FactWithNoTrip(const Value& output, const Inference& inference) {
  const Node& node = *output.producer();
  Fact stack = inference.fact(&output);
  if (!node.Is("Loop") || output.index() < node.num_inputs() - 2) return stack;
  const Graph& body = *node.subgraphs()[0];
  const int index = output.index() + 1;
  if (auto shape = ShapeWithNoTrip(body, index, inference.fact(body.result(index))))
    stack.shape = std::move(shape);
  return stack;
}

// Outputs that are spelled "" at the end are as good as unlisted, unless their count says what the
// node does, as in a Split.
int WantedOutputs(const Node& node) {
  const Op& op = node.op();
  int count = node.num_outputs();
  if (op.definition() || (op.schema() && op.schema()->max_outputs == INT32_MAX)) return count;
  while (count > 1 && node.output(count - 1)->is_omitted()) --count;
  return count;
}

// Elements that share bytes cannot be cut into items, or stacked.
Status CheckStacks(const Node& node, const Inference& inference) {
  if (!node.Is("Loop") && !node.Is("Scan")) return OkStatus();
  const int64_t carried =
      node.num_inputs() - (node.Is("Loop") ? 2 : node.op().Int("num_scan_inputs", 0));
  std::vector<const Value*> stacks;
  for (int64_t i = carried; node.Is("Scan") && i < node.num_inputs(); ++i)
    stacks.push_back(node.input(static_cast<int>(i)));
  for (const Value* output : node.outputs()) {
    if (output->index() >= carried) stacks.push_back(output);
  }
  for (const Value* stack : stacks) {
    if (const DType dtype = stack ? inference.fact(stack).dtype : DType::kUnknown;
        BitWidth(dtype) % 8 != 0)
      return Unsupported("a tensor of ", dtype, " cannot be stacked or split");
  }
  return OkStatus();
}

// Whether a kernel may take the value that it reads here, since no read can follow.
bool IsLastRead(const Node& reader, const Value& value) {
  // It is asked for each reader, so it must not look at many.
  constexpr int kMaxUses = 16;
  for (const Graph* graph = &reader.graph(); graph != &value.graph();
       graph = &graph->owner()->graph()) {
    if (!graph->owner() || !graph->owner()->Is("If")) return false;
  }
  int uses = 0;
  for (const Use& use : value.uses()) {
    if (++uses > kMaxUses || (&use.user() == &reader && use.index() > 0)) return false;
    const Node* own = &reader;
    while (!use.user().AncestorIn(own->graph())) own = own->graph().owner();
    // Where the two are one If, they lie in its two branches.
    const Node* other = use.user().AncestorIn(own->graph());
    if (other != own && !other->IsBefore(*own)) return false;
  }
  return !value.is_constant();
}

// Whether the elements of the value are read only once.
bool HasOneRead(const Value& value) {
  int reads = 0;
  for (const Use& use : value.uses()) {
    if (!use.user().Is("Shape") && !use.user().Is("Size") && ++reads > 1) return false;
  }
  return true;
}

void MarkReads(const Step& step, std::vector<bool>& slots) {
  for (const int slot : step.inputs) {
    if (slot >= 0) slots[slot] = true;
  }
  for (const Block& block : step.blocks) {
    for (const Step& inner : block.steps) MarkReads(inner, slots);
    for (const int slot : block.results) slots[slot] = true;
  }
}

class Compiler {
 public:
  Compiler(const Inference& inference, const Program::Options& options)
      : inference_(inference),
        options_(options),
        slots_(inference.model().num_values(), -1),
        positions_(inference.model().num_nodes()),
        treatments_(options.evaluate_shapes ? ChooseSteps(inference)
                                            : std::vector(positions_.size(), Treatment::kRun)) {}

  StatusOr<Program> Compile() {
    program_.main = CompileBlock(inference_.model().graph());
    if (!unsupported_.empty())
      return Unsupported("tenon has no kernel for ", absl::StrJoin(unsupported_, ", "));
    RETURN_IF_ERROR(refusal_);
    for (const int result : program_.main.results)
      program_.destinations.push_back(DestinationOf(*program_.values[result]));
    std::erase_if(lifetimes_, [](const Lifetime& lifetime) { return lifetime.last == kEscapes; });
    program_.plan = MemoryPlan(lifetimes_);
    return std::move(program_);
  }

 private:
  static constexpr int kEscapes = INT32_MAX;

  // The lifetimes whose memory a value may lie in.
  using Memory = absl::InlinedVector<int, 2>;

  struct Position {
    int step = -1;  // in its block; -1 for a return node
    int end = 0;    // the time at which it, and all that is inside it, is done
  };

  int SlotOf(const Value* value) {
    if (!value) return -1;
    int& slot = slots_[value->id()];
    if (slot >= 0) return slot;
    slot = static_cast<int>(program_.initial_slots.size());
    program_.initial_slots.push_back(value->is_constant() ? Datum(*value->tensor()) : Datum());
    program_.values.push_back(value);
    memory_of_.emplace_back();
    if (options_.check_shapes) program_.expectations.push_back(inference_.fact(value));
    return slot;
  }

  Block CompileBlock(const Graph& graph) {
    Block block{&graph};
    for (const Value* input : graph.inputs()) block.inputs.push_back(SlotOf(input));
    for (const Node& node : graph.nodes()) {
      if (treatments_[node.id()] == Treatment::kSkip) continue;
      ++time_;
      block.steps.push_back(treatments_[node.id()] == Treatment::kRun ? CompileStep(node)
                                                                      : CompileArithmetic(node));
      positions_[node.id()] = {static_cast<int>(block.steps.size()) - 1, time_};
    }
    for (int i = 0; i < graph.num_results(); ++i) block.results.push_back(SlotOf(graph.result(i)));
    block.outlasts.resize(block.results.size());
    block.expires.resize(block.results.size());
    absl::flat_hash_set<int> seen;
    for (int i = graph.num_results(); i-- > 0;) {
      const Value& result = *graph.result(i);
      block.expires[i] = seen.insert(block.results[i]).second && &result.graph() == &graph &&
                         !result.is_constant();
    }
    for (const Value* input : graph.inputs()) EndLife(*input, block);
    for (const Node& node : graph.nodes()) {
      if (treatments_[node.id()] == Treatment::kSkip) continue;
      for (const Value* output : node.outputs()) EndLife(*output, block);
    }
    return block;
  }

  Step CompileArithmetic(const Node& node) {
    const Fact& fact = inference_.fact(node.output(0));
    Reserve(*node.output(0));
    return {.node = &node,
            .first_output = SlotOf(node.output(0)),
            .shape = *fact.StaticShape(),
            .contents = fact.contents};
  }

  Step CompileStep(const Node& node) {
    Step step{&node, RunsBlocks(node) ? nullptr : FindKernel(node.op())};
    if ((!step.kernel && !RunsBlocks(node)) || (node.op().may_have_changed() && !node.callee())) {
      const std::optional<std::string> unknown = DescribeUnknownAttribute(node.op());
      unsupported_.insert(absl::StrCat(node.op().name(), " (opset ", node.op().opset(), ")",
                                       unknown ? " with " + *unknown : ""));
    }
    for (const Value* input : node.inputs()) step.inputs.push_back(SlotOf(input));
    step.num_wanted = WantedOutputs(node);
    step.takes_sequence = step.kernel && step.kernel->reuse.count > 0 && node.input(0) &&
                          inference_.fact(node.input(0)).kind == Kind::kSequence &&
                          IsLastRead(node, *node.input(0));
    if (step.kernel && step.kernel->prepare) Prepare(step);
    if (refusal_.ok()) refusal_ = CheckSupport(step);
    // A session's two programs start far apart, so that neither repeats the other's draws.
    const uint64_t first_draw = options_.use_facts ? 0 : uint64_t{1} << 63;
    if (HasTrait(node.op(), Trait::kRandom)) {
      step.draws = std::make_unique<std::atomic<uint64_t>>(first_draw);
      program_.has_seeds |= node.op().Has("seed");
    }
    step.first_output = static_cast<int>(program_.initial_slots.size());
    for (const Value* output : node.outputs()) {
      SlotOf(output);
      if (step.kernel) BeginLife(*output, *step.kernel);
      if (!step.kernel) step.output_facts.push_back(FactWithNoTrip(*output, inference_));
    }
    for (const Graph* subgraph : node.subgraphs()) step.blocks.push_back(CompileBlock(*subgraph));
    if (RunsOneBlock(node)) AdoptResults(step);
    return step;
  }

  Program::Destination DestinationOf(const Value& result) const {
    const Node* node = result.producer();
    const Kernel* kernel = node ? program_.main.steps[positions_[node->id()].step].kernel : nullptr;
    if (!kernel || kernel->access == Kernel::kViews) return {};
    const auto [first_output, first_input, count] = kernel->reuse;
    const int offset = result.index() - first_output;
    const Value* past = offset >= 0 && offset < count ? node->input(first_input + offset) : nullptr;
    const bool reuses = past && !past->producer() && !past->is_constant() && HasOneRead(*past);
    return {slots_[result.id()], reuses ? past->index() : -1};
  }

  void Prepare(Step& step) const {
    std::vector<const Datum*> inputs;
    for (const int slot : step.inputs)
      inputs.push_back(slot < 0 ? nullptr : &program_.initial_slots[slot]);
    if (auto preparation = step.kernel->prepare(step.node->op(), ConstantInputs(inputs)))
      step.state = std::make_unique<KernelState>(*std::move(preparation));
  }

  Status CheckSupport(const Step& step) const {
    const Node& node = *step.node;
    Status status = step.kernel ? CheckTypes(step) : CheckStacks(node, inference_);
    // A fallback builds its tables only if it is ever run.
    if (status.ok() && options_.use_facts && step.state &&
        step.state->preparation().sources.empty()) {
      if (const auto* refusal = std::any_cast<Status>(&step.state->Get())) status = *refusal;
    }
    return status.ok() ? status : Within(Path(node), status);
  }

  Status CheckTypes(const Step& step) const {
    if (!step.kernel->check) return OkStatus();
    std::vector<Tensor> inputs(step.inputs.size());
    for (int i = 0; i < step.node->num_inputs(); ++i) {
      if (!step.node->input(i)) continue;
      const Fact& fact = inference_.fact(step.node->input(i));
      if (fact.dtype == DType::kUnknown) return OkStatus();
      inputs[i] = Tensor(fact.dtype, Shape(std::max(fact.rank(), 1), 0), nullptr, nullptr);
    }
    return CheckKernel(*step.kernel, step.node->op(), inputs, step.num_wanted);
  }

  // An output of an If or a call is one of the results, and lies where that does.
  void AdoptResults(Step& step) {
    for (Block& block : step.blocks) {
      for (int i = 0; i < std::min(block.graph->num_results(), step.node->num_outputs()); ++i) {
        const Memory& memory = memory_of_[block.results[i]];
        if (memory.empty() || &block.graph->result(i)->graph() != block.graph) continue;
        block.outlasts[i] = true;
        Memory& adopted = memory_of_[step.first_output + i];
        adopted.insert(adopted.end(), memory.begin(), memory.end());
      }
    }
  }

  void BeginLife(const Value& value, const Kernel& kernel) {
    const int slot = SlotOf(&value);
    if (kernel.access == Kernel::kViews && value.index() == 0) {
      // A value of an outer graph outlives this one in any case.
      const Value* source = value.producer()->input(0);
      if (source && &source->graph() == &value.graph())
        memory_of_[slot] = memory_of_[SlotOf(source)];
      return;
    }
    Reserve(value);
  }

  void Reserve(const Value& value) {
    const int slot = SlotOf(&value);
    const Fact& fact = inference_.fact(&value);
    const int bits = BitWidth(fact.dtype);
    if (!options_.use_facts || !fact.is_tensor() || !fact.shape || bits < 8 ||
        fact.dtype == DType::kString)
      return;
    const Dim bytes = Product(*fact.shape) * (bits / 8);
    if (!bytes.is_exact()) return;
    memory_of_[slot] = {static_cast<int>(lifetimes_.size())};
    lifetimes_.push_back({slot, bytes, time_, time_});
  }

  void EndLife(const Value& value, Block& block) {
    const Node* last = value.producer();
    for (const Use& use : value.uses()) {
      if (treatments_[use.user().id()] != Treatment::kRun) continue;
      const Node* reader = use.user().AncestorIn(*block.graph);
      if (!last || last->IsBefore(*reader)) last = reader;
    }
    const int slot = SlotOf(&value);
    const bool lasts = !last || last->is_return();
    (lasts ? block.dead : block.steps[positions_[last->id()].step].dead).push_back(slot);
    const Node* owner = block.graph->owner();
    const int end = !lasts                          ? positions_[last->id()].end
                    : owner && RunsOneBlock(*owner) ? time_
                                                    : kEscapes;
    for (const int i : memory_of_[slot]) lifetimes_[i].last = std::max(lifetimes_[i].last, end);
  }

  const Inference& inference_;
  const Program::Options options_;
  Program program_;
  std::vector<int> slots_;             // by value
  std::vector<Position> positions_;    // by node
  std::vector<Treatment> treatments_;  // by node
  std::vector<Memory> memory_of_;      // by slot
  std::vector<Lifetime> lifetimes_;
  std::set<std::string> unsupported_;
  Status refusal_;
  int time_ = 0;
};

}  // namespace

Status Program::RestoreWeights() {
  for (; !restorations.empty(); restorations.pop_back()) {
    ASSIGN_OR_RETURN(const Tensor weights, restorations.back().make());
    for (Tensor* slot : restorations.back().slots) *slot = weights.Reshaped(slot->shape());
  }
  return OkStatus();
}

std::vector<bool> Program::StepsFor(absl::Span<const int> results) const {
  std::vector<bool> slots(initial_slots.size());
  for (const int result : results) slots[main.results[result]] = true;
  std::vector<bool> steps(main.steps.size());
  for (size_t i = steps.size(); i-- > 0;) {
    const Step& step = main.steps[i];
    const auto outputs = slots.begin() + step.first_output;
    steps[i] = std::count(outputs, outputs + step.node->num_outputs(), true) > 0;
    if (steps[i]) MarkReads(step, slots);
  }
  return steps;
}

StatusOr<Program> Program::Compile(const Inference& inference, const Options& options) {
  return Compiler(inference, options).Compile();
}

}  // namespace tenon::core
