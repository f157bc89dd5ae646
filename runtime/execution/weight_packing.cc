#include "runtime/execution/weight_packing.h"

#include <map>
#include <tuple>

#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_map.h"
#include "graph/ir/editor.h"
#include "kernels/base/scratch.h"

namespace tenon::core {
namespace {

// Smaller weights cost little to keep.
constexpr int64_t kLeastBytes = 4096;

// Where a constant's elements lie. A folded Reshape of it has the same ones.
using Extent = std::pair<const char*, size_t>;

Extent ExtentOf(const Tensor& tensor) { return {tensor.bytes().data(), tensor.bytes().size()}; }

// Equal for steps whose states are.
using StateKey = std::pair<std::string, std::vector<std::tuple<Extent, DType, Shape>>>;

// One state, and the steps that share it.
struct SharedState {
  // False if no step can make it.
  bool Make() {
    const auto maker = absl::c_find_if(steps, [](KernelState* s) { return s->preparation().make; });
    if (!state && maker != steps.end()) state = &(*maker)->Get();
    if (!state) return false;
    for (KernelState* step : steps) step->Get(state);
    for (KernelState* step : fallback_steps) step->Get(state);
    return state->has_value();
  }

  std::vector<KernelState*> steps;
  std::vector<KernelState*> fallback_steps;
  const std::any* state = nullptr;
};

// How one program reads the elements in one extent.
struct Reads {
  // Whether only states are made of them, and the program has those.
  bool CanDoWithout() const {
    return !needs_elements && absl::c_all_of(states, std::mem_fn(&SharedState::Make));
  }
  void DropElements() const {
    for (Tensor* slot : slots) *slot = Tensor(slot->dtype(), slot->shape(), nullptr, nullptr);
  }

  std::vector<Tensor*> slots;
  std::vector<SharedState*> states;
  bool needs_elements = false;
};

using States = std::map<StateKey, SharedState>;

// Finds the states of a program's steps, and what is made of each constant.
class ReadFinder {
 public:
  ReadFinder(Program& program, bool is_fallback, States& states)
      : program_(program), is_fallback_(is_fallback), states_(states) {
    Visit(program.main);
  }

  const Reads& Of(const Extent& extent) { return reads_[extent]; }

 private:
  Tensor* ConstantAt(int slot) const {
    return slot < 0 ? nullptr : std::get_if<Tensor>(&program_.initial_slots[slot]);
  }

  SharedState* StateOf(const Step& step) const {
    if (!step.state || step.state->preparation().sources.empty()) return nullptr;
    const Preparation& preparation = step.state->preparation();
    StateKey key{preparation.key, {}};
    for (const int64_t i : preparation.sources) {
      const Tensor* source =
          i >= 0 && i < std::ssize(step.inputs) ? ConstantAt(step.inputs[i]) : nullptr;
      key.second.emplace_back(source ? ExtentOf(*source) : Extent(),
                              source ? source->dtype() : DType::kUnknown,
                              source && !preparation.ignores_shapes ? source->shape() : Shape());
    }
    while (!key.second.empty() && std::get<DType>(key.second.back()) == DType::kUnknown)
      key.second.pop_back();
    SharedState& state = states_[key];
    (is_fallback_ ? state.fallback_steps : state.steps).push_back(step.state.get());
    return &state;
  }

  // `state` is null if the elements themselves are read.
  void AddRead(int slot, SharedState* state) {
    Tensor* constant = ConstantAt(slot);
    if (!constant) return;
    Reads& reads = reads_[ExtentOf(*constant)];
    reads.slots.push_back(constant);
    reads.needs_elements |= !state;
    if (state) reads.states.push_back(state);
  }

  void Visit(const Block& block) {
    for (const Step& step : block.steps) {
      SharedState* state = StateOf(step);
      for (size_t i = 0; i < step.inputs.size(); ++i) {
        const bool is_unread = state && absl::c_linear_search(step.state->preparation().unread, i);
        AddRead(step.inputs[i], is_unread ? state : nullptr);
      }
      for (const Block& inner : step.blocks) Visit(inner);
    }
    for (const int slot : block.results) AddRead(slot, nullptr);
  }

  Program& program_;
  bool is_fallback_;
  States& states_;
  absl::flat_hash_map<Extent, Reads> reads_;
};

// A fallback is seldom run, so it also gives up what can be made again from the states of `packed`.
void DropFromFallback(const Reads& reads, const Reads& packed, Program& fallback) {
  if (reads.CanDoWithout()) return reads.DropElements();
  for (const SharedState* shared : packed.states) {
    for (const KernelState* step : shared->steps) {
      const auto& restore = step->preparation().restore;
      const auto has_its_type = [&](const Tensor* slot) {
        return slot->dtype() == packed.slots[0]->dtype();
      };
      if (!restore || !absl::c_all_of(reads.slots, has_its_type)) continue;
      fallback.restorations.push_back(
          {reads.slots, [=, state = *shared->state] { return restore(state); }});
      return reads.DropElements();
    }
  }
}

}  // namespace

void PackWeights(Program& program, Program* fallback, Model& model, Inference& inference,
                 WeightIndex* index) {
  States states;
  ReadFinder reads(program, false, states);
  std::optional<ReadFinder> fallback_reads;
  if (fallback) fallback_reads.emplace(*fallback, true, states);
  WeightArena arena(index);  // NOLINT(misc-const-correctness): it is changed through its thread
  Editor editor(model, Editor::Journal::kOff);
  // One at a time, so that no more than one is ever held twice.
  for (const Value* constant : model.Constants()) {
    if (!constant->is_constant()) continue;
    const Extent extent = ExtentOf(*constant->tensor());
    const Reads& own = reads.Of(extent);
    if (own.slots.empty() || extent.second < kLeastBytes || !own.CanDoWithout()) continue;
    own.DropElements();
    if (fallback) DropFromFallback(fallback_reads->Of(extent), own, *fallback);
    editor.Release(*constant);
    inference.Forget(*constant);
    inference.Add(*constant);
  }
  for (auto& [key, state] : states) state.Make();
}

}  // namespace tenon::core
