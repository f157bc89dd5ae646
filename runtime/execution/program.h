// A model made ready to run: kernels found, values given slots, lifetimes fixed.
#pragma once

#include <memory>
#include <vector>

#include "inference/engine/inference.h"
#include "kernels/base/kernel.h"
#include "runtime/execution/kernel_state.h"
#include "runtime/execution/memory_plan.h"

namespace tenon::core {

struct Block;

// An If or a call, whose outputs are the results of the one block that it runs.
inline bool RunsOneBlock(const Node& node) { return node.callee() || node.Is("If"); }

struct Step {
  const Node* node;
  const Kernel* kernel;     // null if the node runs its blocks, or has `contents`
  std::vector<int> inputs;  // slots; -1 where omitted
  int first_output;         // the others follow it
  std::vector<int> dead;    // the slots that are not needed after this step
  std::vector<Block> blocks;
  std::unique_ptr<KernelState> state;  // null if the kernel prepares nothing
  std::vector<Fact> output_facts;      // of a node with blocks, for a run with no trip
  // Of shape arithmetic, which reads no input: the shape and the elements of its output.
  Shape shape;
  std::vector<Dim> contents;
  std::unique_ptr<std::atomic<uint64_t>> draws;  // of a random operator; see KernelCall
  int num_wanted = 0;                            // the outputs that the kernel sees
  bool takes_sequence = false;  // whether its first input is one that nothing reads later
};

struct Block {
  const Graph* graph;
  std::vector<int> inputs;
  std::vector<Step> steps;
  std::vector<int> results;
  // For each result, whether the plan keeps its memory for as long as the owner's output is needed.
  std::vector<bool> outlasts;
  // For each result, whether its slot is cleared afterwards, and no later result has that slot.
  std::vector<bool> expires;
  std::vector<int> dead;  // the slots that are still filled at the end
};

// It needs the model only for each node's operator and path, so later rewrites do not disturb it.
struct Program {
  struct Options {
    // Whether the facts hold for the inputs that this program will get. The others need that.
    bool use_facts = true;
    // Takes the results of shape arithmetic from the facts, instead of executing it.
    bool evaluate_shapes = false;
    // Compares every value that is computed with its fact.
    bool check_shapes = false;
  };

  // Fails if operators have no kernel, and lists them all, or if a kernel refuses its node.
  static StatusOr<Program> Compile(const Inference& inference, const Options& options);

  // For each step of the main block, whether one of these results needs it.
  std::vector<bool> StepsFor(absl::Span<const int> results) const;

  // Gives the constants back that PackWeights left for later. It must be called before a run.
  Status RestoreWeights();

  // Where a result of the main block can be made in the caller's memory.
  struct Destination {
    int slot = -1;          // whose reservation the result lies in; -1 if there is none
    int reused_input = -1;  // of the main block; see Kernel::Reuse
  };
  // A constant that can be made again from a state.
  struct Restoration {
    std::vector<Tensor*> slots;
    std::function<StatusOr<Tensor>()> make;
  };

  Block main;
  std::vector<Destination> destinations;  // by result
  std::vector<Restoration> restorations;
  std::vector<Datum> initial_slots;  // the constants are filled
  std::vector<const Value*> values;  // by slot
  MemoryPlan plan;
  bool has_seeds = false;  // if so, what a run draws depends on the runs before it

  std::vector<Fact> expectations;  // by slot; empty unless shapes are checked
};

}  // namespace tenon::core
