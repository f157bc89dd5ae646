#include "transformers/checker/reproducer.h"

#include "graph/onnx/data_set.h"

namespace tenon::core {
namespace {

Status Write(const Model& model, std::filesystem::path path) {
  if (WriteModel(model, path.replace_extension(".onnxtxt")).ok()) return OkStatus();
  return WriteModel(model, path.replace_extension(".onnx"));
}

}  // namespace

Status WriteReproducer(const Reproducer& reproducer, const std::filesystem::path& folder) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) return Invalid("cannot create ", folder.string(), ": ", error.message());
  RETURN_IF_ERROR(Write(*reproducer.before, folder / "before"));
  if (reproducer.after) RETURN_IF_ERROR(Write(*reproducer.after, folder / "after"));
  int number = 0;
  for (const Value* input : reproducer.before->graph().inputs()) {
    const auto given = std::ranges::find(reproducer.inputs, input->name(), &NamedDatum::name);
    if (given == reproducer.inputs.end()) continue;  // it has a default
    RETURN_IF_ERROR(WriteDatum(*given, input->declaration()->type,
                               folder / absl::StrCat("input_", number++, ".pb")));
  }
  return OkStatus();
}

}  // namespace tenon::core
