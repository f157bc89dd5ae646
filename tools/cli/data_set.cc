#include "tools/cli/data_set.h"

namespace tenon::cli {

namespace fs = std::filesystem;

std::vector<Input> ReadInputs(const Arguments& arguments, const Session& session) {
  std::vector<Input> inputs;
  // A data set also has files for the inputs that have become constants.
  std::vector<Port> ports = session.inputs();
  for (const auto& value : arguments.values)
    ports.push_back({value.first, {Type::Kind::kTensor}, /*has_default=*/true});
  if (!arguments.inputs_folder.empty())
    inputs = Must(tenon::ReadInputs(arguments.inputs_folder, ports));
  for (const auto& value : arguments.values)
    std::erase_if(inputs, [&](const Input& input) { return input.name == value.first; });
  for (const auto& file : arguments.input_files) {
    const auto port = std::ranges::find(session.inputs(), file.first, &Port::name);
    std::erase_if(inputs, [&](const Input& input) { return input.name == file.first; });
    // The run will refuse an unknown name, and suggest the nearest.
    const bool is_known = port != session.inputs().end();
    inputs.push_back(
        {file.first, is_known ? Must(ReadDatum(file.second, port->type)).datum : Datum()});
  }
  return arguments.random_inputs ? Must(session.CompleteRandomly(inputs)) : inputs;
}

void WriteOutputs(const std::vector<Datum>& outputs, const Arguments& arguments,
                  const Session& session) {
  const fs::path folder = arguments.outputs_folder;
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) throw Failure("cannot create ", folder.string(), ": ", error.message());
  for (size_t i = 0; i < outputs.size(); ++i) {
    const std::string name = absl::StrCat("output_", i, arguments.writes_npy ? ".npy" : ".pb");
    Must(WriteDatum(folder / name, outputs[i], session.outputs()[i]));
  }
}

}  // namespace tenon::cli
