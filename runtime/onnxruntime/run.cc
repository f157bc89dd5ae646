// The three ways to run a session: at once, on another thread, and on the values of a binding.
#include <mutex>
#include <optional>
#include <stop_token>

#include "runtime/onnxruntime/key_value_pairs.h"
#include "runtime/onnxruntime/memory.h"
#include "runtime/onnxruntime/session.h"
#include "runtime/onnxruntime/value.h"

namespace tenon::ort {

struct NamedValue {
  std::string name;
  std::optional<OrtValue> value;  // which an output has only if it is preallocated
};

using NamedValues = std::vector<NamedValue>;

}  // namespace tenon::ort

struct OrtRunOptions {
  // Another thread may end a run, and a source that was stopped must be replaced.
  mutable std::mutex mutex;
  std::stop_source terminate;
  // A run logs nothing, and its config entries only tune. They are kept to be read back.
  int log_verbosity = 0;
  int log_severity = -1;
  std::string tag;
  tenon::ort::Entries config;
};

struct OrtIoBinding {
  tenon::Session session;
  tenon::ort::NamedValues inputs;
  tenon::ort::NamedValues outputs;
  // Of the last run, until the outputs are bound anew. RunWithBinding takes a const binding.
  mutable std::vector<OrtValue> results;
};

namespace tenon::ort {
namespace {

std::stop_token StopTokenOf(const OrtRunOptions* options) {
  if (!options) return {};
  const std::scoped_lock lock(options->mutex);
  return options->terminate.get_token();
}

NamedValues Collect(const char* const* names, const OrtValue* const* values, size_t count,
                    std::string_view what) {
  Require(count == 0 || (names && values), "the array of ", what, "s or of their names is null");
  NamedValues named;
  named.reserve(count);
  for (size_t i = 0; i < count; ++i) {
    Require(names[i], "the name of ", what, " ", i, " is null");
    named.push_back({names[i], values[i] ? std::optional(*values[i]) : std::nullopt});
  }
  return named;
}

const Port& FindPort(const std::vector<Port>& ports, std::string_view name, std::string_view what) {
  const auto port = std::ranges::find(ports, name, &Port::name);
  Require(port != ports.end(), "the model has no ", what, " '", name, "'");
  return *port;
}

// The tensor that is given for the output, if there is one.
MutableTensor* PreallocatedTensor(const NamedValue& output) {
  return output.value ? output.value->tensor.get() : nullptr;
}

// Gives the preallocated tensor, filled, or else a new value.
OrtValue TakeResult(const Session& session, const NamedValue& output, Datum result) {
  MutableTensor* given = PreallocatedTensor(output);
  if (!given) {
    const Type type =
        result.is_sequence() ? FindPort(session.outputs(), output.name, "output").type : Type();
    return FromDatum(std::move(result), type);
  }
  const Tensor& tensor = result.tensor();
  if (result.is_map() || tensor.dtype() != given->dtype || tensor.shape() != given->shape) {
    Fail(ORT_INVALID_ARGUMENT, "the output '", output.name, "' is ", ToString(result),
         ", and the tensor given for it is ", ToString(TypeOf(*output.value)));
  }
  std::ranges::copy(tensor.values<std::string_view>(), given->strings.begin());
  return *output.value;
}

std::vector<OrtValue> Run(const Runner& runner, const NamedValues& inputs,
                          const NamedValues& outputs, const std::stop_token& stop) {
  Require(!outputs.empty(), "no output is asked for");
  std::vector<Input> feeds;
  for (const auto& [name, value] : inputs) {
    Require(value.has_value(), "the input '", name, "' is null");
    feeds.push_back({name, ToDatum(*value)});
  }
  std::vector<std::string> names;
  std::vector<OutputBuffer> buffers;
  for (const NamedValue& output : outputs) {
    names.push_back(output.name);
    const MutableTensor* given = PreallocatedTensor(output);
    if (given && given->dtype != DType::kString) buffers.push_back({output.name, given->bytes});
  }

  std::vector<Datum> data = Take(runner.profiler->Record([&](Profile* profile) {
    return runner.session.RunInto(feeds, buffers, names, stop, profile);
  }));
  std::vector<OrtValue> results;
  for (size_t i = 0; i < data.size(); ++i)
    results.push_back(TakeResult(runner.session, outputs[i], std::move(data[i])));
  return results;
}

// Puts each result in its handle, or in a new one where that is null. A failure changes nothing.
void HandOver(std::vector<OrtValue> results, OrtValue** handles) {
  std::vector<std::unique_ptr<OrtValue>> fresh(results.size());
  for (size_t i = 0; i < results.size(); ++i) {
    if (!handles[i]) fresh[i] = std::make_unique<OrtValue>();
  }
  for (size_t i = 0; i < results.size(); ++i) {
    if (fresh[i]) handles[i] = fresh[i].release();
    *handles[i] = std::move(results[i]);
  }
}

// A name that is bound again keeps its place.
void Bind(NamedValues& bound, std::string_view name, std::optional<OrtValue> value) {
  const auto old = std::ranges::find(bound, name, &NamedValue::name);
  if (old == bound.end()) {
    bound.push_back({std::string(name), std::move(value)});
  } else {
    old->value = std::move(value);
  }
}

void BindOutput(OrtIoBinding& binding, std::string_view name, std::optional<OrtValue> value) {
  FindPort(binding.session.outputs(), name, "output");
  Bind(binding.outputs, name, std::move(value));
  binding.results.clear();
}

void DefineRunOptions(OrtApi& api) {
  using Options = OrtRunOptions;
  SLOT(CreateRunOptions) = [](Options*& out) { out = new Options; };
  api.ReleaseRunOptions = Delete;

  SLOT(RunOptionsSetTerminate) = [](Options& options) {
    const std::scoped_lock lock(options.mutex);
    options.terminate.request_stop();
  };
  SLOT(RunOptionsUnsetTerminate) = [](Options& options) {
    const std::scoped_lock lock(options.mutex);
    if (options.terminate.stop_requested()) options.terminate = std::stop_source();
  };

  SLOT(RunOptionsSetRunLogVerbosityLevel) = [](Options& options, int level) {
    options.log_verbosity = level;
  };
  SLOT(RunOptionsGetRunLogVerbosityLevel) = [](const Options& options, int& out) {
    out = options.log_verbosity;
  };
  SLOT(RunOptionsSetRunLogSeverityLevel) = [](Options& options, int level) {
    options.log_severity = level;
  };
  SLOT(RunOptionsGetRunLogSeverityLevel) = [](const Options& options, int& out) {
    out = options.log_severity;
  };
  SLOT(RunOptionsSetRunTag) = [](Options& options, const char* tag) {
    options.tag = tag ? tag : "";
  };
  SLOT(RunOptionsGetRunTag) = [](const Options& options, const char*& out) {
    out = options.tag.c_str();
  };
  SLOT(AddRunConfigEntry) = [](Options& options, std::string_view key, std::string_view value) {
    options.config[std::string(key)] = value;
  };
  api.GetRunConfigEntry = [](const Options* options, const char* key) noexcept {
    return options && key ? Find(options->config, key) : nullptr;
  };
}

void DefineBinding(OrtApi& api) {
  SLOT(CreateIoBinding) = [](OrtSession& session, OrtIoBinding*& out) {
    out = new OrtIoBinding{session.runner.session};
  };
  api.ReleaseIoBinding = Delete;

  SLOT(BindInput) = [](OrtIoBinding& binding, std::string_view name, const OrtValue& value) {
    FindPort(binding.session.inputs(), name, "input");
    Bind(binding.inputs, name, value);
  };
  SLOT(BindOutput) = [](OrtIoBinding& binding, std::string_view name, const OrtValue& value) {
    BindOutput(binding, name, value);
  };
  SLOT(BindOutputToDevice) = [](OrtIoBinding& binding, std::string_view name,
                                const OrtMemoryInfo&) { BindOutput(binding, name, std::nullopt); };
  api.ClearBoundInputs = [](OrtIoBinding* binding) noexcept {
    if (binding) binding->inputs.clear();
  };
  api.ClearBoundOutputs = [](OrtIoBinding* binding) noexcept {
    if (!binding) return;
    binding->outputs.clear();
    binding->results.clear();
  };
  // The CPU's memory is never behind.
  ACCEPT(SynchronizeBoundInputs);
  ACCEPT(SynchronizeBoundOutputs);
}

// With no outputs bound, these give null arrays.
void DefineBoundOutputs(OrtApi& api) {
  SLOT(GetBoundOutputNames) = [](const OrtIoBinding& binding, OrtAllocator& allocator, char*& text,
                                 size_t*& lengths, size_t& count) {
    text = nullptr;
    lengths = nullptr;
    count = binding.outputs.size();
    if (count == 0) return;
    Allocation<size_t> sizes = Allocate<size_t>(allocator, count);
    std::string joined;
    for (size_t i = 0; const NamedValue& output : binding.outputs) {
      sizes[i++] = output.name.size();
      joined += output.name;
    }
    text = CopyString(allocator, joined);
    lengths = sizes.release();
  };
  SLOT(GetBoundOutputValues) = [](const OrtIoBinding& binding, OrtAllocator& allocator,
                                  OrtValue**& out, size_t& count) {
    out = nullptr;
    count = binding.outputs.size();
    if (count == 0) return;
    std::vector<OrtValue> values = binding.results;
    for (size_t i = values.size(); i < count; ++i)
      values.push_back(binding.outputs[i].value.value_or(OrtValue()));
    Allocation<OrtValue*> handles = Allocate<OrtValue*>(allocator, count);
    std::fill_n(handles.get(), count, nullptr);
    HandOver(std::move(values), handles.get());
    out = handles.release();
  };
}

}  // namespace

void DefineRuns(OrtApi& api) {
  SLOT(Run) = [](OrtSession& session, const OrtRunOptions* options, const char* const* input_names,
                 const OrtValue* const* inputs, size_t num_inputs, const char* const* output_names,
                 size_t num_outputs, OrtValue** outputs) {
    HandOver(Run(session.runner, Collect(input_names, inputs, num_inputs, "input"),
                 Collect(output_names, outputs, num_outputs, "output"), StopTokenOf(options)),
             outputs);
  };

  SLOT(RunAsync) = [](OrtSession& session, const OrtRunOptions* options,
                      const char* const* input_names, const OrtValue* const* inputs,
                      size_t num_inputs, const char* const* output_names, size_t num_outputs,
                      OrtValue** outputs, RunAsyncCallbackFn callback, void* context) {
    Require(callback, "the callback is null");
    session.async_runs.Add(
        [=, runner = session.runner, stop = StopTokenOf(options),
         given = Collect(input_names, inputs, num_inputs, "input"),
         wanted = Collect(output_names, outputs, num_outputs, "output")]() mutable {
          OrtStatus* status = nullptr;
          try {
            HandOver(Run(runner, given, wanted, stop), outputs);
          } catch (...) {
            status = CurrentStatus("RunAsync");
          }
          // Once it is called back, the program may free the allocators of these, or exit.
          given.clear();
          wanted.clear();
          runner = {};
          callback(context, status ? nullptr : outputs, status ? 0 : num_outputs, status);
        });
  };

  SLOT(RunWithBinding) = [](OrtSession& session, const OrtRunOptions* options,
                            const OrtIoBinding& binding) {
    binding.results.clear();
    binding.results = Run(session.runner, binding.inputs, binding.outputs, StopTokenOf(options));
  };

  DefineRunOptions(api);
  DefineBinding(api);
  DefineBoundOutputs(api);
}

}  // namespace tenon::ort
