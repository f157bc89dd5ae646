#include "runtime/execution/weight_sharing.h"

#include "graph/ir/editor.h"

namespace tenon::core {

std::vector<const Value*> ShareConstants(Model& model, WeightIndex& index) {
  // A misaligned tensor is read through a copy of its own.
  constexpr uintptr_t kWidestElement = 16;
  Editor editor(model, Editor::Journal::kOff);
  std::vector<const Value*> shared;
  for (const Value* constant : model.Constants()) {
    const Tensor& own = *constant->tensor();
    const std::string_view bytes = own.bytes();
    if (!own.owns_data() || own.dtype() == DType::kString ||
        bytes.size() < WeightIndex::kLeastBytes ||
        reinterpret_cast<uintptr_t>(bytes.data()) % kWidestElement != 0)
      continue;
    const WeightIndex::Data data =
        index.Intern({std::make_shared<Tensor>(own), bytes.data()}, bytes.size());
    editor.SetDefault(*constant, Tensor::Stored(own.dtype(), own.shape(), data.get(), data));
    shared.push_back(constant);
  }
  return shared;
}

}  // namespace tenon::core
