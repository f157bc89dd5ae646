#include "tools/cli/data_set.h"

#include "absl/algorithm/container.h"
#include "graph/spelling.h"

namespace tenon::cli {
namespace {

namespace fs = std::filesystem;
using Ports = std::vector<Session::Port>;

const Session::Port* Find(const Ports& ports, std::string_view name) {
  const auto found =
      absl::c_find_if(ports, [&](const Session::Port& port) { return port.name == name; });
  return found == ports.end() ? nullptr : &*found;
}

// A file goes to the input whose name it carries, or else by its position among the inputs that
// have no default. Its name can be read only once its kind is guessed.
StatusOr<NamedDatum> ReadNumbered(const fs::path& path, size_t position, const Ports& ports) {
  std::vector<const Session::Port*> required;
  absl::flat_hash_set<std::pair<Kind, bool>> tried;
  for (const Session::Port& port : ports) {
    if (!port.has_default) required.push_back(&port);
    if (!tried.emplace(port.type.kind, port.type.optional).second) continue;
    const StatusOr<NamedDatum> guess = ReadDatum(path, port.type);
    const Session::Port* named = guess.ok() ? Find(ports, guess->name) : nullptr;
    if (named) return named == &port ? guess : ReadDatum(path, named->type);
  }
  if (position >= required.size()) {
    return Invalid(path.string(), ": it names no input, and the model needs only ",
                   required.size());
  }
  ASSIGN_OR_RETURN(NamedDatum input, ReadDatum(path, required[position]->type));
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
    const fs::path path = folder / absl::StrCat("input_", i, ".pb");
    if (!fs::exists(path, ignored)) break;
    ASSIGN_OR_RETURN(inputs.emplace_back(), ReadNumbered(path, i, session.inputs()));
  }
  for (const auto& [name, path] : arguments.input_files) {
    const Session::Port* port = Find(session.inputs(), name);
    if (!port) {
      std::vector<std::string> names;
      for (const Session::Port& known : session.inputs()) names.push_back(known.name);
      return NoSuchName("input", name, names);
    }
    std::erase_if(inputs, [&](const NamedDatum& input) { return input.name == port->name; });
    ASSIGN_OR_RETURN(inputs.emplace_back(), ReadDatum(path, port->type));
    inputs.back().name = name;
  }
  return inputs;
}

Status WriteOutputs(const std::vector<NamedDatum>& outputs, const Arguments& arguments,
                    const Session& session) {
  const fs::path folder = arguments.outputs_folder;
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) return Invalid("cannot create ", folder.string(), ": ", error.message());
  for (size_t i = 0; i < outputs.size(); ++i) {
    RETURN_IF_ERROR(WriteDatum(outputs[i], session.outputs()[i].type,
                               folder / absl::StrCat("output_", i, ".pb")));
  }
  return OkStatus();
}

}  // namespace tenon::cli
