#include "graph/input_dims.h"

#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"

namespace tenon::core {
namespace {

std::vector<TypeDim> DeclaredDims(const Value& input) {
  return input.declaration()->type.shape.value_or(std::vector<TypeDim>());
}

std::string MakeUpName(const Value& input, size_t axis) {
  std::string name = absl::StrCat(input.name(), "_dim", axis);
  absl::c_replace_if(name, [](char c) { return !absl::ascii_isalnum(c); }, '_');
  return absl::ascii_isdigit(name[0]) ? "_" + name : name;
}

}  // namespace

bool IsAnonymous(const TypeDim& dim) {
  return dim.name.empty() || dim.name == "?" || dim.name == "None";
}

std::vector<std::vector<std::string>> NameInputDims(const Graph& graph) {
  absl::flat_hash_set<std::string> taken;
  for (const Value* input : graph.inputs()) {
    for (const TypeDim& dim : DeclaredDims(*input)) taken.insert(dim.name);
  }
  std::vector<std::vector<std::string>> all;
  for (const Value* input : graph.inputs()) {
    std::vector<std::string>& names = all.emplace_back();
    for (const TypeDim& dim : DeclaredDims(*input)) {
      const bool made_up = dim.size < 0 && IsAnonymous(dim);
      std::string name = made_up ? MakeUpName(*input, names.size()) : dim.name;
      while (made_up && !taken.insert(name).second) name += "_";
      names.push_back(std::move(name));
    }
  }
  return all;
}

}  // namespace tenon::core
