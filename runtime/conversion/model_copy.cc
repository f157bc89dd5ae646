#include "runtime/conversion/model_copy.h"

#include "transformers/checker/values/model_slice.h"

namespace tenon::core {

StatusOr<ModelCopy> ModelCopy::Of(const Inference& inference) {
  return Edited(
      inference, [](Model&, const ModelCopy&) { return OkStatus(); }, HalfRounding::kAsOnnxruntime);
}

StatusOr<ModelCopy> ModelCopy::Edited(const Inference& inference, Edit edit,
                                      HalfRounding rounding) {
  ModelSlice::NodePairs pairs;
  std::unique_ptr<Model> model = ModelSlice::Whole(ModelView(inference)).ToModel(nullptr, &pairs);
  ModelCopy copy;
  for (const auto& [original, node] : pairs) copy.originals[node] = original;
  RETURN_IF_ERROR(edit(*model, copy));
  ASSIGN_OR_RETURN(copy.runner, ModelRunner::Create(std::move(model), rounding));
  return copy;
}

const Node* ModelCopy::Original(const Node& copy) const {
  const auto found = originals.find(&copy);
  return found == originals.end() ? nullptr : found->second;
}

}  // namespace tenon::core
