#include "runtime/program.h"

#include <set>

#include "absl/algorithm/container.h"
#include "absl/strings/str_join.h"
#include "graph/formulas/axes.h"

namespace tenon::core {
namespace {

bool RunsBlocks(const Node& node) {
  return node.callee() || node.Is("If") || node.Is("Loop") || node.Is("Scan") ||
         node.Is("SequenceMap");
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
  Compiler(const Inference& inference, Program::Facts facts)
      : inference_(inference),
        facts_(facts),
        slots_(inference.model().num_values(), -1),
        positions_(inference.model().num_nodes()) {}

  StatusOr<Program> Compile() {
    program_.main = CompileBlock(inference_.model().graph());
    if (!unsupported_.empty())
      return Unsupported("tenon has no kernel for ", absl::StrJoin(unsupported_, ", "));
    std::erase_if(lifetimes_, [](const Lifetime& lifetime) { return lifetime.last == kEscapes; });
    program_.plan = MemoryPlan(lifetimes_);
    return std::move(program_);
  }

 private:
  static constexpr int kEscapes = INT32_MAX;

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
    memory_of_.push_back(-1);
    if (facts_ == Program::Facts::kPlanAndCheck)
      program_.expectations.push_back({value, inference_.fact(value)});
    return slot;
  }

  Block CompileBlock(const Graph& graph) {
    Block block{&graph};
    for (const Value* input : graph.inputs()) block.inputs.push_back(SlotOf(input));
    for (const Node& node : graph.nodes()) {
      block.steps.push_back(CompileStep(node));
      positions_[node.id()] = {static_cast<int>(block.steps.size()) - 1, time_};
    }
    for (int i = 0; i < graph.num_results(); ++i) block.results.push_back(SlotOf(graph.result(i)));
    for (const Value* input : graph.inputs()) EndLife(*input, block);
    for (const Node& node : graph.nodes()) {
      for (const Value* output : node.outputs()) EndLife(*output, block);
    }
    return block;
  }

  Step CompileStep(const Node& node) {
    ++time_;
    Step step{&node, RunsBlocks(node) ? nullptr : FindKernel(node.op())};
    if (!step.kernel && !RunsBlocks(node)) {
      unsupported_.insert(absl::StrCat(node.op().name(), " (opset ", node.op().opset(), ")"));
    }
    for (int i = 0; i < node.num_inputs(); ++i) {
      step.inputs.push_back(SlotOf(node.input(i)));
      if (!node.input(i) || !node.input(i)->is_constant()) continue;
      if (!step.derived) step.derived = std::make_unique<Derived[]>(node.num_inputs());
      step.derived[i].is_constant = true;
    }
    step.first_output = static_cast<int>(program_.initial_slots.size());
    for (const Value* output : node.outputs()) {
      SlotOf(output);
      if (step.kernel) BeginLife(*output, *step.kernel);
      if (!step.kernel) step.output_facts.push_back(inference_.fact(output));
    }
    for (const Graph* subgraph : node.subgraphs()) step.blocks.push_back(CompileBlock(*subgraph));
    return step;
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
    const Fact& fact = inference_.fact(&value);
    const int bits = BitWidth(fact.dtype);
    if (facts_ == Program::Facts::kIgnore || !fact.is_tensor() || !fact.shape || bits < 8 ||
        fact.dtype == DType::kString)
      return;
    const Dim bytes = Product(*fact.shape) * (bits / 8);
    if (!bytes.is_exact()) return;
    memory_of_[slot] = static_cast<int>(lifetimes_.size());
    lifetimes_.push_back({slot, bytes, time_, time_});
  }

  void EndLife(const Value& value, Block& block) {
    const Node* last = value.producer();
    for (const Use& use : value.uses()) {
      const Node* reader = use.user().AncestorIn(*block.graph);
      if (!last || last->IsBefore(*reader)) last = reader;
    }
    const int slot = SlotOf(&value);
    const bool lasts = !last || last->is_return();
    (lasts ? block.dead : block.steps[positions_[last->id()].step].dead).push_back(slot);
    if (memory_of_[slot] < 0) return;
    int& end = lifetimes_[memory_of_[slot]].last;
    end = std::max(end, lasts ? kEscapes : positions_[last->id()].end);
  }

  const Inference& inference_;
  Program::Facts facts_;
  Program program_;
  std::vector<int> slots_;           // by value
  std::vector<Position> positions_;  // by node
  std::vector<int> memory_of_;       // by slot: the lifetime that it is part of, or -1
  std::vector<Lifetime> lifetimes_;
  std::set<std::string> unsupported_;
  int time_ = 0;
};

}  // namespace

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

StatusOr<Program> Program::Compile(const Inference& inference, Facts facts) {
  return Compiler(inference, facts).Compile();
}

}  // namespace tenon::core
