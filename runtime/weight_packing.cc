#include "runtime/weight_packing.h"

#include <map>

#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_map.h"
#include "graph/editor.h"
#include "kernels/prepacking.h"

namespace tenon::core {
namespace {

// Smaller weights are packed on first use, and cost little to keep.
constexpr int64_t kLeastBytes = 4096;

// How one program reads a constant.
struct Reads {
  Tensor* slot = nullptr;
  std::vector<std::pair<Step*, Ints>> packings;
  bool needs_elements = false;
};

using ReadsByConstant = absl::flat_hash_map<const Value*, Reads>;

void FindReads(Block& block, Program& program, ReadsByConstant& found) {
  const auto reads_of = [&](int slot) -> Reads* {
    const Value* value = slot < 0 ? nullptr : program.values[slot];
    if (!value || !value->is_constant()) return nullptr;
    Reads& reads = found[value];
    reads.slot = &std::get<Tensor>(program.initial_slots[slot]);
    return &reads;
  };
  for (Step& step : block.steps) {
    for (size_t i = 0; i < step.inputs.size(); ++i) {
      Reads* reads = reads_of(step.inputs[i]);
      if (!reads) continue;
      std::optional<Ints> packing = step.kernel && i == kWeightsInput
                                        ? PackingOf(step.node->op(), *reads->slot)
                                        : std::nullopt;
      reads->needs_elements |= !packing;
      if (packing) reads->packings.emplace_back(&step, *std::move(packing));
    }
    for (Block& inner : step.blocks) FindReads(inner, program, found);
  }
  for (const int slot : block.results) {
    if (Reads* reads = reads_of(slot)) reads->needs_elements = true;
  }
}

using Packed = std::map<Ints, std::shared_ptr<const void>>;

void HandOver(const Packed& packed, Reads& reads) {
  for (const auto& [step, packing] : reads.packings) {
    Derived& derived = step->derived[kWeightsInput];
    const std::shared_ptr<const void>& value = packed.at(packing);
    std::call_once(derived.once, [&] { derived.value = value; });
  }
  *reads.slot = Tensor(reads.slot->dtype(), reads.slot->shape(), nullptr, nullptr);
}

}  // namespace

void PackWeights(Program& program, Program* fallback, Model& model, Inference& inference) {
  ReadsByConstant found;
  ReadsByConstant found_in_fallback;
  FindReads(program.main, program, found);
  if (fallback) FindReads(fallback->main, *fallback, found_in_fallback);
  Editor editor(model, Editor::Journal::kOff);
  // One at a time, so that no more than one is ever held twice.
  for (const Value* constant : model.Constants()) {
    Reads& reads = found[constant];
    if (!reads.slot || reads.needs_elements || reads.slot->byte_size() < kLeastBytes) continue;
    Packed packed;
    for (const auto& [step, packing] : reads.packings) {
      if (!packed.contains(packing)) packed[packing] = Prepack(step->node->op(), *reads.slot);
    }
    HandOver(packed, reads);
    Reads& others = found_in_fallback[constant];
    const auto is_packed = [&](const auto& read) { return packed.contains(read.second); };
    if (others.slot && !others.needs_elements && absl::c_all_of(others.packings, is_packed))
      HandOver(packed, others);
    editor.Release(*constant);
    inference.Forget(*constant);
    inference.Add(*constant);
  }
}

}  // namespace tenon::core
