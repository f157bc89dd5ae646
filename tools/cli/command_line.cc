#include "tools/cli/command_line.h"

#include <CLI/CLI.hpp>
#include <csignal>
#include <iostream>

#include "absl/algorithm/container.h"
#include "tools/cli/commands/commands.h"
#include "tools/cli/option_values.h"
#include "tools/cli/printing/output.h"
#include "tools/cli/printing/progress.h"

namespace tenon::cli {
namespace {

using Names = std::vector<std::string>;

// An option that may be repeated, each value of which goes to `add`.
void AddRepeated(CLI::App& app, const std::string& name, const std::string& form,
                 const std::function<void(const std::string&)>& add, const std::string& help,
                 char delimiter = 0) {
  const auto add_all = [name, add](const std::vector<std::string>& texts) {
    try {
      absl::c_for_each(texts, add);
    } catch (const Failure& failure) {
      throw CLI::ValidationError(name, failure.message);
    }
  };
  app.add_option_function<std::vector<std::string>>(name, add_all, help)
      ->allow_extra_args(false)
      ->delimiter(delimiter)
      ->type_name(form);
}

// An option whose values stand for 0, 1, 2...
void AddChoice(CLI::App& app, const std::string& name, const std::vector<std::string>& values,
               int by_default, const std::function<void(int)>& choose, const std::string& help) {
  const auto set = [=](const std::string& text) {
    choose(absl::c_find(values, text) - values.begin());
  };
  app.add_option_function<std::string>(name, set, help)
      ->check(CLI::IsMember(values))
      ->type_name("")
      ->default_str(values[by_default]);
}

void AddModelOptions(CLI::App& app, Arguments& arguments) {
  SessionOptions& options = arguments.options;
  app.add_option("MODEL", arguments.model, "An ONNX file: binary, text or JSON")
      ->required()
      ->type_name("");
  const auto set_shape = [&](const std::string& text) {
    const auto [input, shape] = ParseInputShape(text);
    options.SetInputShape(input, shape);
  };
  AddRepeated(app, "--input-shape", "NAME:1,3,H,W", set_shape,
              "Set an input's dims to numbers or names");
  const auto set_dim = [&](const std::string& text) {
    const auto [name, size] = ParseDim(text);
    options.SetDim(name, size);
  };
  AddRepeated(app, "--dim", "NAME=8", set_dim, "Pin a named dim in every input");
  AddRepeated(
      app, "--value", "NAME=VALUE",
      [&](auto& text) { arguments.values.push_back(ParseValue(text)); },
      "Make an input a constant: true, 16000, 1,2,3 or a .npy file");
  AddRepeated(
      app, "--assume", "CONDITION", [&](auto& text) { options.Assume(text); },
      "Promise a condition such as 'seq<=512'; 'none' turns off a session's guesses");
  AddRepeated(
      app, "--signature", "TEXT", [&](auto& text) { options.AddSignature(text); },
      "State an unknown operator's shapes, as in 'acme.Pool(T[n, c, w]) -> T[n, c, w // 2]'");
  app.add_flag_callback(
      "--freeze-initializers", [&] { options.FreezeInitializers(); },
      "Treat initializers that are also inputs as constants");
}

void AddPipelineOptions(CLI::App& app, Arguments& arguments, Level level) {
  SessionOptions& options = arguments.options;
  AddChoice(
      app, "--level", {"disabled", "basic", "extended", "all"}, static_cast<int>(level),
      [&](int i) { options.SetLevel(static_cast<Level>(i)); }, "Which transformers to run");
  AddRepeated(
      app, "--disable", "NAME", [&](auto& name) { options.Disable(name); },
      "Leave a transformer out", ',');
  app.add_option_function<Names>(
         "--passes", [&](auto& names) { options.RunOnly(names); }, "Run only these transformers")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->type_name("A,B");
  AddChoice(
      app, "--check", {"off", "touched", "full", "numeric", "shapes"}, 1,
      [&](int i) { options.SetCheck(arguments.check = static_cast<Check>(i)); },
      "How rewrites are checked");
  AddChoice(
      app, "--on-violation", {"rollback", "fail"}, 0,
      [&](int i) { options.FailOnViolation(i == 1); },
      "What to do about a rewrite that fails its check");
  app.add_option_function<std::string>(
         "--repro", [&](auto& folder) { options.WriteReproducers(folder); },
         "Write small models and inputs that show each violation")
      ->type_name("DIR");
  app.add_option_function<int64_t>(
         "--stop-after", [&](int64_t n) { options.StopAfter(n); }, "Make only the first N rewrites")
      ->check(CLI::Range(int64_t{0}, INT64_MAX).description(""))
      ->type_name("N");
  app.add_option("--dump-after", arguments.dump_after,
                 "Write NAME.1.onnxtxt, NAME.2.onnxtxt... after each turn in which this "
                 "transformer rewrote")
      ->type_name("NAME");
  app.add_flag("-v,--verbose", arguments.verbose,
               "List each rewrite, and why one is not validated");
}

void AddRealInputs(CLI::App& app, Arguments& arguments) {
  AddRepeated(
      app, "--inputs", "PATH",
      [&](auto& path) { arguments.options.CheckOn(std::filesystem::path(path)); },
      "Also compare on real inputs: a test data set, a folder of NAME.npy, or an .npz");
}

void AddRequireStatic(CLI::App& app, Arguments& arguments) {
  app.add_flag("--require-static", arguments.require_static,
               "Fail, with the causes, unless every dim is a number");
}

void AddOptimizeOptions(CLI::App& app, Arguments& arguments) {
  AddModelOptions(app, arguments);
  app.add_option("OUT,-o,--output", arguments.output,
                 "Where to write the result; without it, only report")
      ->type_name("FILE");
  AddPipelineOptions(app, arguments, Level::kExtended);
  AddRequireStatic(app, arguments);
  SessionOptions& options = arguments.options;
  app.add_option_function<int>(
         "--opset", [&](int n) { options.SetOpset(n); }, "Raise or lower the opset")
      ->check(CLI::Range(1, INT32_MAX).description(""))
      ->type_name("N");
  app.add_flag_callback(
      "--standard-ops", [&] { options.StandardOps(); },
      "Leave only the default domain's operators, or fail and list the others");
  const auto set_precision = [&](const std::string& name) {
    options.SetPrecision(name == "fp16" ? DType::kFloat16 : DType::kFloat);
    arguments.converts_precision = true;
  };
  app.add_option_function<std::string>("--precision", set_precision,
                                       "Convert weights and arithmetic, but not inputs and outputs")
      ->check(CLI::IsMember({"fp16", "fp32"}))
      ->type_name("");
  const auto keep = [&](const Names& names) {
    options.OutputsOnly(names);
    arguments.cuts = true;
  };
  app.add_option_function<Names>("--outputs-only", keep,
                                 "Keep only what these tensors need, and make them the outputs")
      ->type_name("NAME");
  const auto cut = [&](const Names& names) {
    options.CutAt(names);
    arguments.cuts = true;
  };
  app.add_option_function<Names>("--cut-at", cut,
                                 "Make these tensors inputs, and drop what made them")
      ->type_name("NAME");
  AddRealInputs(app, arguments);
}

void AddInferOptions(CLI::App& app, Arguments& arguments) {
  AddModelOptions(app, arguments);
  app.add_option("-o,--output", arguments.output, "Write the model with the shape of every tensor")
      ->type_name("FILE");
  AddRequireStatic(app, arguments);
}

void AddInfoOptions(CLI::App& app, Arguments& arguments) {
  AddModelOptions(app, arguments);
  app.add_option("--layers", arguments.num_layers, "How many of the costliest layers to list")
      ->capture_default_str()
      ->type_name("N");
}

void AddExplainOptions(CLI::App& app, Arguments& arguments) {
  AddModelOptions(app, arguments);
  app.add_option("TENSOR", arguments.tensor, "Without it, explain the whole model")->type_name("");
  app.add_option("--dot", arguments.dot_file,
                 "Draw the graph, or the tensor's neighbourhood, for Graphviz")
      ->type_name("FILE");
}

void AddRunOptions(CLI::App& app, Arguments& arguments) {
  AddModelOptions(app, arguments);
  app.add_option("--inputs", arguments.inputs_folder,
                 "Read a test data set, a folder of NAME.npy, or an .npz")
      ->type_name("PATH");
  const auto add_input = [&](auto& text) { arguments.input_files.push_back(ParseInputFile(text)); };
  AddRepeated(app, "--input", "NAME=FILE", add_input, "Read one input from a .pb or .npy file");
  app.add_flag("--random", arguments.random_inputs, "Draw at random the inputs that are not given");
  app.add_option("--outputs", arguments.outputs_folder, "Write output_0.pb, output_1.pb...")
      ->type_name("DIR");
  AddChoice(
      app, "--output-format", {"pb", "npy"}, 0, [&](int i) { arguments.writes_npy = i == 1; },
      "The format of those files");
  app.add_option("--profile", arguments.profile_file,
                 "Write a Chrome trace, and print the time per operator")
      ->type_name("FILE");
  AddPipelineOptions(app, arguments, Level::kAll);
  SessionOptions& options = arguments.options;
  app.add_option_function<int>(
         "--threads", [&](int n) { options.SetThreads(n); },
         "How many threads; 0 is one for each available core")
      ->check(CLI::Range(0, 1024))
      ->type_name("N");
  app.add_option("--repeat", arguments.repeat, "How many times to run")
      ->check(CLI::Range(1, 100'000'000))
      ->type_name("N");
  app.add_flag_callback(
      "--check-shapes", [&] { options.CheckShapes(); },
      "Compare every tensor with what was inferred");
}

void AddDiffOptions(CLI::App& app, Arguments& arguments) {
  AddModelOptions(app, arguments);
  app.add_option("OTHER", arguments.other_model, "The model to compare it with")
      ->required()
      ->type_name("");
  AddRealInputs(app, arguments);
  app.add_option("--tolerance", arguments.tolerance,
                 "Relative to each element, or to a typical one")
      ->check(CLI::NonNegativeNumber)
      ->capture_default_str()
      ->type_name("X");
}

struct Command {
  const char* name;
  const char* help;
  void (*add_options)(CLI::App&, Arguments&);
  void (*run)(const Arguments&);
};

constexpr Command kCommands[] = {
    {"optimize", "Write a smaller, portable model, checking every rewrite", AddOptimizeOptions,
     Optimize},
    {"infer", "Infer the shape of every tensor", AddInferOptions, Infer},
    {"info", "Show the interface, operators, parameters, FLOPs and peak memory", AddInfoOptions,
     Info},
    {"explain", "Say why a tensor has its shape, or why shapes are unknown", AddExplainOptions,
     Explain},
    {"run", "Run a model", AddRunOptions, Run},
    {"diff", "Say what differs between two models, and whether they agree on random inputs",
     AddDiffOptions, Diff},
    {"passes", "List the transformers", [](CLI::App&, Arguments&) {}, Passes},
    {"operators", "List the operators, and what tenon has for each", [](CLI::App&, Arguments&) {},
     Operators},
};

void LoadPlugins(Arguments& arguments, const PythonLoader& load_python) {
  for (const std::filesystem::path path : arguments.plugins) {
    if (path.extension() != ".py" || !load_python) {
      arguments.options.LoadPlugin(path);
    } else if (const std::string error = load_python(path, arguments.options); !error.empty()) {
      throw Failure(error);
    }
  }
}

// Gives the options that depend on several arguments, or on none.
void CompleteOptions(Arguments& arguments) {
  namespace fs = std::filesystem;
  const fs::path output = arguments.output;
  std::error_code ignored;
  // A name such as /dev/stdout is written in place, and may lead to the model's own file.
  const bool may_overwrite =
      fs::is_symlink(output, ignored) && fs::equivalent(output, arguments.model, ignored);
  arguments.options.MapWeights(!may_overwrite)
      .ListRewrites(arguments.verbose)
      .SetRemedyFormat(SpellRemedies)
      .DumpAfter(arguments.dump_after, output.parent_path());
  arguments.options.SetLogger([](Severity severity, std::string_view message) {
    if (severity == Severity::kWarning) PrintWarning(message);
  });
  for (const auto& [name, text] : arguments.values)
    arguments.options.SetValue(name, ReadValue(text));
  if (IsOnTerminal()) arguments.options.OnProgress(ShowProgress);
}

// Gives the exit status.
int Execute(const Command& command, Arguments& arguments, const PythonLoader& load_python) {
  try {
    CompleteOptions(arguments);
    LoadPlugins(arguments, load_python);
    command.run(arguments);
    if (!std::cout.flush()) throw Failure("cannot write to standard output");
    return 0;
  } catch (const Failure& failure) {
    PrintError(failure.message, arguments.json);
    return failure.exit_status;
  } catch (const std::bad_alloc&) {
    PrintError("there is not enough memory", arguments.json);
  }
  return 1;
}

int ParseAndExecute(std::span<const char* const> words, const PythonLoader& load_python) {
  // A write past the limit on a file's size then fails as any other does.
  std::signal(SIGXFSZ, SIG_IGN);
  CLI::App app("An ONNX runtime whose graph optimizer checks its own work", "tenon");
  app.set_version_flag("--version", std::string("tenon ") + Version());
  app.require_subcommand(1);
  Arguments arguments[std::size(kCommands)];
  int status = 0;
  for (size_t i = 0; i < std::size(kCommands); ++i) {
    CLI::App& command = *app.add_subcommand(kCommands[i].name, kCommands[i].help);
    kCommands[i].add_options(command, arguments[i]);
    AddRepeated(
        command, "--plugin", "FILE", [&, i](auto& path) { arguments[i].plugins.push_back(path); },
        "Load transformers and operators from a .so, or with the Python package from a .py");
    command.add_flag("--json", arguments[i].json, "Print one JSON object and nothing else");
    command.callback([&, i] { status = Execute(kCommands[i], arguments[i], load_python); });
  }
  try {
    app.parse(static_cast<int>(words.size()), words.data());
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  return status;
}

}  // namespace

int Main(std::span<const char* const> words, const PythonLoader& load_python) {
  try {
    return ParseAndExecute(words, load_python);
  } catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
  }
  return 1;
}

}  // namespace tenon::cli
