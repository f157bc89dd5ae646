#include "graph/ir/input_overrides.h"

#include "absl/algorithm/container.h"
#include "graph/base/name_lookup.h"
#include "graph/ir/editor.h"
#include "graph/ir/input_dims.h"

namespace tenon::core {
namespace {

Status SetShape(const std::string& name, const std::vector<TypeDim>& dims, Editor& editor) {
  ASSIGN_OR_RETURN(const Value* const* input,
                   FindByName("input", name, editor.model().graph().inputs(), &Value::name));
  Declaration declaration = *(*input)->declaration();
  const std::optional<std::vector<TypeDim>>& old = declaration.type.shape;
  if (old && old->size() != dims.size()) {
    return Invalid("the input '", name, "' is ", ToString(declaration.type), ", so it takes ",
                   old->size(), " dims, not ", dims.size());
  }
  declaration.type.shape = dims;
  editor.Declare(**input, std::move(declaration));
  return OkStatus();
}

Status PinDim(const std::string& name, int64_t size,
              const std::vector<std::vector<std::string>>& names, Editor& editor) {
  std::vector<std::string> known;
  for (const Value* input : editor.model().graph().inputs()) {
    Declaration declaration = *input->declaration();
    const std::vector<std::string>& own = names[input->index()];
    for (size_t axis = 0; axis < own.size(); ++axis) {
      // A placeholder pins all the dims that have it.
      TypeDim& dim = (*declaration.type.shape)[axis];
      if (!own[axis].empty()) known.push_back(dim.name == name ? name : own[axis]);
      if (own[axis] == name || (!name.empty() && dim.name == name)) dim = {size};
    }
    editor.Declare(*input, std::move(declaration));
  }
  return absl::c_linear_search(known, name) ? OkStatus() : NoSuchName("dim", name, known);
}

}  // namespace

Status ApplyOverrides(const InputOverrides& overrides, Model& model) {
  Editor editor(model, Editor::Journal::kOff);
  for (const auto& [name, tensor] : overrides.values) {
    ASSIGN_OR_RETURN(const Value* const* found,
                     FindByName("input", name, model.graph().inputs(), &Value::name));
    const Value& input = **found;
    editor.SetDefault(input, tensor);
    editor.Freeze(input);
  }
  for (size_t i = model.graph().inputs().size(); overrides.freeze_initializers && i-- > 0;) {
    const Value& input = *model.graph().inputs()[i];
    if (input.tensor()) editor.Freeze(input);
  }
  for (const auto& [name, dims] : overrides.shapes) RETURN_IF_ERROR(SetShape(name, dims, editor));
  const std::vector<std::vector<std::string>> names = NameInputDims(model.graph());
  for (const auto& [name, size] : overrides.dims)
    RETURN_IF_ERROR(PinDim(name, size, names, editor));
  return OkStatus();
}

}  // namespace tenon::core
