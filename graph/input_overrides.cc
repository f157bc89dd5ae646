#include "graph/input_overrides.h"

#include "absl/algorithm/container.h"
#include "graph/editor.h"
#include "graph/spelling.h"

namespace tenon {
namespace {

Status SetShape(const std::string& name, const std::vector<TypeDim>& dims, Editor& editor) {
  std::vector<std::string> names;
  for (const Value* input : editor.model().graph().inputs()) {
    names.push_back(input->name());
    if (input->name() != name) continue;
    Declaration declaration = *input->declaration();
    const auto old = std::exchange(declaration.type.shape, dims);
    if (old && old->size() != dims.size()) {
      return Invalid("the input '", name, "' is ", ToString(input->declaration()->type),
                     ", so it takes ", old->size(), " dims, not ", dims.size());
    }
    editor.Declare(*input, std::move(declaration));
    return OkStatus();
  }
  return NoSuchName("input", name, names);
}

Status PinDim(const std::string& name, int64_t size, Editor& editor) {
  std::vector<std::string> names;
  for (const Value* input : editor.model().graph().inputs()) {
    Declaration declaration = *input->declaration();
    if (!declaration.type.shape) continue;
    for (TypeDim& dim : *declaration.type.shape) {
      if (!dim.name.empty()) names.push_back(dim.name);
      if (dim.name == name) dim = {size};
    }
    editor.Declare(*input, std::move(declaration));
  }
  return absl::c_linear_search(names, name) ? OkStatus() : NoSuchName("dim", name, names);
}

}  // namespace

Status ApplyOverrides(const InputOverrides& overrides, Model& model) {
  Editor editor(model, Editor::Journal::kOff);
  for (size_t i = model.graph().inputs().size(); overrides.freeze_initializers && i-- > 0;) {
    const Value& input = *model.graph().inputs()[i];
    if (input.tensor()) editor.Freeze(input);
  }
  for (const auto& [name, dims] : overrides.shapes) RETURN_IF_ERROR(SetShape(name, dims, editor));
  for (const auto& [name, size] : overrides.dims) RETURN_IF_ERROR(PinDim(name, size, editor));
  return OkStatus();
}

}  // namespace tenon
