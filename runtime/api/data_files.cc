#include "runtime/api/data_files.h"

#include <map>
#include <set>

#include "graph/files/file.h"
#include "graph/files/npy.h"
#include "graph/files/npz.h"
#include "graph/onnx/data_set.h"

namespace tenon {
namespace {

namespace fs = std::filesystem;

core::StatusOr<core::NamedDatum> Bind(const Input& input, const std::vector<Port>& ports) {
  DType item_type = DType::kUnknown;
  if (input.datum.is_sequence()) {
    const auto port = std::ranges::find(ports, input.name, &Port::name);
    if (port != ports.end()) item_type = ToCore(port->type.dtype);
  }
  core::StatusOr<core::Datum> datum = ToCore(input.datum, item_type);
  if (!datum.ok())
    return core::Within(absl::StrCat("the input '", input.name, "'"), datum.status());
  return core::NamedDatum{input.name, *std::move(datum)};
}

core::StatusOr<Input> Read(const fs::path& path, const Type& type) {
  Result<Input> input = ReadDatum(path, type);
  RETURN_IF_ERROR(ToCore(input.status()));
  return *std::move(input);
}

// A model's inputs, of which there may be thousands.
struct Ports {
  explicit Ports(const std::vector<Port>& all) {
    std::set<std::pair<Type::Kind, bool>> seen;
    for (const Port& port : all) {
      by_name.emplace(port.name, &port);
      if (!port.has_default) required.push_back(&port);
      if (seen.emplace(port.type.kind, port.type.optional).second) kinds.push_back(&port.type);
    }
  }
  const Port* Find(std::string_view name) const {
    const auto found = by_name.find(name);
    return found == by_name.end() ? nullptr : found->second;
  }

  std::map<std::string_view, const Port*> by_name;
  std::vector<const Port*> required;
  std::vector<const Type*> kinds;  // one type of each kind
};

// A file goes to the input whose name it carries, or else by its position among the inputs that
// have no default. Its name can be read only once its kind is guessed.
core::StatusOr<Input> ReadNumbered(const fs::path& path, size_t position, const Ports& ports) {
  for (const Type* type : ports.kinds) {
    const Result<Input> guess = ReadDatum(path, *type);
    if (const Port* named = guess.ok() ? ports.Find(guess->name) : nullptr)
      return &named->type == type ? *guess : Read(path, named->type);
  }
  if (position >= ports.required.size()) {
    return core::Invalid(path.string(), ": it names no input, and the model needs only ",
                         ports.required.size());
  }
  ASSIGN_OR_RETURN(const Input input, Read(path, ports.required[position]->type));
  return Input{ports.required[position]->name, input.datum};
}

// The folder is listed, so that an input's name is never taken for a path.
core::StatusOr<std::vector<Input>> ReadNamed(const fs::path& folder, const Ports& ports) {
  std::vector<Input> inputs;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    const Port* port = ports.Find(entry.path().stem().string());
    if (!port || entry.path().extension() != ".npy") continue;
    ASSIGN_OR_RETURN(const Input input, Read(entry.path(), port->type));
    inputs.push_back({port->name, input.datum});
  }
  return inputs;
}

core::StatusOr<std::vector<Input>> ReadArchive(const fs::path& path, const Ports& ports) {
  const core::StatusOr<core::SharedBytes> file = core::MapFile(path);
  if (absl::IsNotFound(file.status())) return core::Invalid("no such folder or file");
  RETURN_IF_ERROR(file.status());
  const auto is_input = [&](std::string_view name) { return ports.Find(name) != nullptr; };
  ASSIGN_OR_RETURN(std::vector<core::NamedDatum> arrays, core::ParseNpz(file->bytes, is_input));
  std::vector<Input> inputs;
  inputs.reserve(arrays.size());
  for (auto& [name, datum] : arrays) inputs.push_back({name, FromCore(std::move(datum))});
  return inputs;
}

}  // namespace

std::vector<Port> InputPortsOf(const core::Graph& graph) {
  std::vector<Port> ports;
  for (const core::Value* input : graph.inputs())
    ports.push_back(
        {input->name(), FromCore(input->declaration()->type), input->tensor() != nullptr});
  return ports;
}

core::StatusOr<std::vector<core::NamedDatum>> ToCore(const std::vector<Input>& inputs,
                                                     const std::vector<Port>& ports) {
  std::vector<core::NamedDatum> bound;
  for (const Input& input : inputs) {
    ASSIGN_OR_RETURN(bound.emplace_back(), Bind(input, ports));
  }
  return bound;
}

Result<std::vector<Input>> ReadInputs(const fs::path& path, const std::vector<Port>& ports) {
  return Guard([&]() -> core::StatusOr<std::vector<Input>> {
    std::error_code ignored;
    const Ports index(ports);
    if (!fs::is_directory(path, ignored))
      return core::Within(path.string(), ReadArchive(path, index));
    ASSIGN_OR_RETURN(std::vector<Input> named, ReadNamed(path, index));
    std::set<std::string> have_files;
    for (const Input& input : named) have_files.insert(input.name);
    std::vector<Input> inputs;
    std::set<std::string> are_numbered;
    for (size_t i = 0;; ++i) {
      fs::path file = path / absl::StrCat("input_", i, ".pb");
      if (!fs::exists(file, ignored) && !fs::exists(file.replace_extension(".npy"), ignored)) break;
      // A model's inputs may themselves be called input_0 and input_1, in any order.
      if (have_files.contains(file.stem().string())) continue;
      ASSIGN_OR_RETURN(inputs.emplace_back(), ReadNumbered(file, i, index));
      are_numbered.insert(inputs.back().name);
    }
    for (Input& input : named) {
      if (!are_numbered.contains(input.name)) inputs.push_back(std::move(input));
    }
    return inputs;
  });
}

Result<Input> ReadDatum(const std::filesystem::path& path, const Type& type) {
  return Guard([&]() -> core::StatusOr<Input> {
    const core::StatusOr<core::SharedBytes> file = core::MapFile(path);
    if (path.extension() == ".npy" || (file.ok() && core::IsNpy(file->bytes))) {
      ASSIGN_OR_RETURN(core::Tensor tensor, core::ReadNpy(path));
      return Input{"", FromCore(std::move(tensor))};
    }
    ASSIGN_OR_RETURN(core::NamedDatum named, core::ReadDatum(path, ToCore(type)));
    return Input{named.name, FromCore(std::move(named.datum))};
  });
}

Status WriteDatum(const std::filesystem::path& path, const Datum& datum, const Port& port) {
  return Guard([&]() -> core::Status {
    ASSIGN_OR_RETURN(const core::Datum inner, ToCore(datum, ToCore(port.type.dtype)));
    if (path.extension() != ".npy")
      return core::WriteDatum({port.name, inner}, ToCore(port.type), path);
    const auto* tensor = std::get_if<core::Tensor>(&inner);
    return tensor ? core::WriteNpy(*tensor, path)
                  : core::Unsupported(path.string(), ": a .npy file holds only a tensor");
  });
}

}  // namespace tenon
