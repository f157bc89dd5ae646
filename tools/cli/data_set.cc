#include "tools/cli/data_set.h"

#include "absl/algorithm/container.h"
#include "graph/file.h"
#include "graph/npy.h"
#include "graph/spelling.h"
#include "runtime/random_inputs.h"

namespace tenon::core::cli {
namespace {

namespace fs = std::filesystem;
using Ports = std::vector<Session::Port>;

const Session::Port* Find(const Ports& ports, std::string_view name) {
  const auto found =
      absl::c_find_if(ports, [&](const Session::Port& port) { return port.name == name; });
  return found == ports.end() ? nullptr : &*found;
}

StatusOr<NamedDatum> ReadFile(const fs::path& path, const Type& type) {
  const StatusOr<SharedBytes> file = MapFile(path);
  if (path.extension() != ".npy" && !(file.ok() && IsNpy(file->bytes)))
    return ReadDatum(path, type);
  ASSIGN_OR_RETURN(Tensor tensor, ReadNpy(path));
  return NamedDatum{"", std::move(tensor)};
}

// A file goes to the input whose name it carries, or else by its position among the inputs that
// have no default. Its name can be read only once its kind is guessed.
StatusOr<NamedDatum> ReadNumbered(const fs::path& path, size_t position, const Ports& ports) {
  std::vector<const Session::Port*> required;
  absl::flat_hash_set<std::pair<Kind, bool>> tried;
  for (const Session::Port& port : ports) {
    if (!port.has_default) required.push_back(&port);
    if (!tried.emplace(port.type.kind, port.type.optional).second) continue;
    const StatusOr<NamedDatum> guess = ReadFile(path, port.type);
    const Session::Port* named = guess.ok() ? Find(ports, guess->name) : nullptr;
    if (named) return named == &port ? guess : ReadFile(path, named->type);
  }
  if (position >= required.size()) {
    return Invalid(path.string(), ": it names no input, and the model needs only ",
                   required.size());
  }
  ASSIGN_OR_RETURN(NamedDatum input, ReadFile(path, required[position]->type));
  input.name = required[position]->name;
  return input;
}

}  // namespace

StatusOr<std::vector<NamedDatum>> ReadInputs(const Arguments& arguments, const Session& session) {
  std::vector<NamedDatum> inputs;
  const fs::path folder = arguments.inputs_folder;
  std::error_code ignored;
  if (!folder.empty() && !fs::is_directory(folder, ignored))
    return Invalid(folder.string(), ": no such folder");
  for (size_t i = 0; !folder.empty(); ++i) {
    fs::path path = folder / absl::StrCat("input_", i, ".pb");
    if (!fs::exists(path, ignored) && !fs::exists(path.replace_extension(".npy"), ignored)) break;
    ASSIGN_OR_RETURN(inputs.emplace_back(), ReadNumbered(path, i, session.inputs()));
  }
  for (const auto& [name, path] : arguments.input_files) {
    ASSIGN_OR_RETURN(const Session::Port* port,
                     FindByName("input", name, session.inputs(), &Session::Port::name));
    std::erase_if(inputs, [&](const NamedDatum& input) { return input.name == port->name; });
    ASSIGN_OR_RETURN(inputs.emplace_back(), ReadFile(path, port->type));
    inputs.back().name = name;
  }
  if (!arguments.random_inputs) return inputs;
  Random random;
  return CompleteRandomly(std::move(inputs), session.inference(), {1, 1}, random);
}

Status WriteOutputs(const std::vector<NamedDatum>& outputs, const Arguments& arguments,
                    const Session& session) {
  const fs::path folder = arguments.outputs_folder;
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) return Invalid("cannot create ", folder.string(), ": ", error.message());
  for (size_t i = 0; i < outputs.size(); ++i) {
    const fs::path path =
        folder / absl::StrCat("output_", i, arguments.writes_npy ? ".npy" : ".pb");
    const auto* tensor = std::get_if<Tensor>(&outputs[i].datum);
    if (arguments.writes_npy && !tensor)
      return Unsupported(path.string(), ": a .npy file holds only a tensor");
    RETURN_IF_ERROR(arguments.writes_npy ? WriteNpy(*tensor, path)
                                         : WriteDatum(outputs[i], session.outputs()[i].type, path));
  }
  return OkStatus();
}

}  // namespace tenon::core::cli
