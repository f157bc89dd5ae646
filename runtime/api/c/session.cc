// The C API's options, sessions and models.
#include <algorithm>

#include "runtime/api/c/handles.h"

using tenon::Result;
using tenon::SessionOptions;
using tenon::Source;
using tenon::Status;
using tenon::StatusCode;

static_assert(TENON_LEVEL_ALL == static_cast<int>(tenon::Level::kAll));
static_assert(TENON_CHECK_SHAPES == static_cast<int>(tenon::Check::kShapes));
static_assert(TENON_WARNING == static_cast<int>(tenon::Severity::kWarning));

namespace {

// No input, dim or transformer has the empty name, so a null one ends in an error.
const char* OrEmpty(const char* text) { return text ? text : ""; }

template <class Setter>
void Set(TenonOptions* options, const Setter& setter) noexcept {
  try {
    if (options) setter(options->options);
  } catch (...) {
    options->exhausted = true;
  }
}

SessionOptions OptionsOf(const TenonOptions* options) {
  if (options && options->exhausted) throw std::bad_alloc();
  return options ? options->options : SessionOptions();
}

Source BytesOf(const void* data, size_t bytes, const TenonOptions* options) {
  return Source::Bytes({static_cast<const char*>(data), data ? bytes : 0},
                       options ? options->data_folder.c_str() : "");
}

Result<TenonSession> Open(const Source& source, const TenonOptions* options) {
  const Result<tenon::Session> session = tenon::Session::Create(source, OptionsOf(options));
  if (!session.ok()) return session.status();
  TenonSession handle{*session};
  for (const tenon::Port& port : session->inputs()) handle.inputs.push_back({port});
  for (const tenon::Port& port : session->outputs()) handle.outputs.push_back({port});
  return handle;
}

Result<TenonModel> Optimized(const Source& source, const TenonOptions* options) {
  const Result<tenon::Model> model = tenon::Optimize(source, OptionsOf(options));
  if (!model.ok()) return model.status();
  return TenonModel{*model};
}

tenon::Datum DatumOf(const TenonTensor* handle) {
  if (!handle) return {};
  return handle->keys ? tenon::Datum::Map(handle->keys->tensor, handle->tensor) : handle->tensor;
}

// Leaves `outputs` alone unless it can fill them all.
Status HandOver(const std::vector<tenon::Datum>& results, TenonTensor** outputs) {
  std::vector<std::unique_ptr<TenonTensor>> handles;
  for (const tenon::Datum& result : results) {
    if (result.is_sequence())
      return {StatusCode::kUnsupported, "an output is a sequence, which the C API does not carry"};
    handles.push_back(
        result.is_absent() ? nullptr : std::make_unique<TenonTensor>(TenonTensor{result.tensor()}));
    if (result.is_map())
      handles.back()->keys = std::make_shared<TenonTensor>(TenonTensor{result.keys()});
  }
  for (size_t i = 0; i < handles.size(); ++i) outputs[i] = handles[i].release();
  return Status::Ok();
}

const tenon::Extent* ExtentOf(const TenonPort* port, size_t axis) {
  const bool exists = port && port->port.type.shape && axis < port->port.type.shape->size();
  return exists ? &(*port->port.type.shape)[axis] : nullptr;
}

}  // namespace

TenonError* tenon_options_create(TenonOptions** out) {
  return tenon::CreateForC(out, [] { return TenonOptions(); });
}

void tenon_options_free(TenonOptions* options) { delete options; }

void tenon_options_set_level(TenonOptions* options, TenonLevel level) {
  Set(options, [&](SessionOptions& o) { o.SetLevel(static_cast<tenon::Level>(level)); });
}

void tenon_options_set_threads(TenonOptions* options, int threads) {
  Set(options, [&](SessionOptions& o) { o.SetThreads(threads); });
}

void tenon_options_save_optimized_model(TenonOptions* options, const char* path) {
  Set(options, [&](SessionOptions& o) { o.SaveOptimizedModel(OrEmpty(path)); });
}

void tenon_options_set_logger(TenonOptions* options, TenonLogger logger, void* context) {
  const auto log = [=](tenon::Severity severity, std::string_view message) {
    logger(context, static_cast<TenonSeverity>(severity), std::string(message).c_str());
  };
  Set(options, [&](SessionOptions& o) { o.SetLogger(logger ? log : tenon::Logger()); });
}

void tenon_options_set_input_shape(TenonOptions* options, const char* input, const int64_t* shape,
                                   size_t rank) {
  Set(options, [&](SessionOptions& o) {
    o.SetInputShape(OrEmpty(input), std::vector<tenon::Extent>(shape, shape + (shape ? rank : 0)));
  });
}

void tenon_options_set_dim(TenonOptions* options, const char* name, int64_t size) {
  Set(options, [&](SessionOptions& o) { o.SetDim(OrEmpty(name), size); });
}

void tenon_options_freeze_initializers(TenonOptions* options, int freeze) {
  Set(options, [&](SessionOptions& o) { o.FreezeInitializers(freeze != 0); });
}

void tenon_options_assume(TenonOptions* options, const char* condition) {
  Set(options, [&](SessionOptions& o) { o.Assume(OrEmpty(condition)); });
}

void tenon_options_disable(TenonOptions* options, const char* transformer) {
  Set(options, [&](SessionOptions& o) { o.Disable(OrEmpty(transformer)); });
}

void tenon_options_set_check(TenonOptions* options, TenonCheck check) {
  Set(options, [&](SessionOptions& o) { o.SetCheck(static_cast<tenon::Check>(check)); });
}

void tenon_options_fail_on_violation(TenonOptions* options, int fail) {
  Set(options, [&](SessionOptions& o) { o.FailOnViolation(fail != 0); });
}

void tenon_options_set_data_folder(TenonOptions* options, const char* folder) {
  Set(options, [&](SessionOptions&) { options->data_folder = OrEmpty(folder); });
}

TenonError* tenon_session_create(const char* path, const TenonOptions* options,
                                 TenonSession** out) {
  return tenon::CreateForC(out, [&] { return Open(path, options); });
}

TenonError* tenon_session_create_from_bytes(const void* data, size_t bytes,
                                            const TenonOptions* options, TenonSession** out) {
  return tenon::CreateForC(out, [&] { return Open(BytesOf(data, bytes, options), options); });
}

void tenon_session_free(TenonSession* session) { delete session; }

size_t tenon_session_num_inputs(const TenonSession* session) {
  return session ? session->inputs.size() : 0;
}

size_t tenon_session_num_outputs(const TenonSession* session) {
  return session ? session->outputs.size() : 0;
}

int64_t tenon_session_validated(const TenonSession* session) {
  return session ? session->session.report().validated : 0;
}

int64_t tenon_session_not_validated(const TenonSession* session) {
  return session ? session->session.report().not_validated : 0;
}

const TenonPort* tenon_session_input(const TenonSession* session, size_t i) {
  return i < tenon_session_num_inputs(session) ? &session->inputs[i] : nullptr;
}

const TenonPort* tenon_session_output(const TenonSession* session, size_t i) {
  return i < tenon_session_num_outputs(session) ? &session->outputs[i] : nullptr;
}

TenonError* tenon_session_run(const TenonSession* session, const char* const* input_names,
                              TenonTensor* const* inputs, size_t num_inputs,
                              const char* const* output_names, TenonTensor** outputs,
                              size_t num_outputs) {
  return tenon_session_run_with(session, nullptr, input_names, inputs, num_inputs, output_names,
                                outputs, num_outputs);
}

TenonError* tenon_session_run_with(const TenonSession* session, const TenonRunOptions* options,
                                   const char* const* input_names, TenonTensor* const* inputs,
                                   size_t num_inputs, const char* const* output_names,
                                   TenonTensor** outputs, size_t num_outputs) {
  return tenon::ReportToC([&] {
    if (!outputs || num_outputs == 0) return Status::Invalid("the array for the outputs is null");
    std::fill_n(outputs, num_outputs, nullptr);
    if (!session) return Status::Invalid("the session is null");
    if (num_inputs > 0 && (!input_names || !inputs)) return Status::Invalid("the inputs are null");
    if (!output_names && num_outputs != session->outputs.size()) {
      return Status::Invalid("there is room for " + std::to_string(num_outputs) +
                             " outputs, and the model has " +
                             std::to_string(session->outputs.size()));
    }
    std::vector<tenon::Input> named;
    for (size_t i = 0; i < num_inputs; ++i)
      named.push_back({OrEmpty(input_names[i]), DatumOf(inputs[i])});
    std::vector<std::string> wanted;
    for (size_t i = 0; output_names && i < num_outputs; ++i)
      wanted.emplace_back(OrEmpty(output_names[i]));
    const Result<std::vector<tenon::Datum>> results =
        options
            ? session->session.RunInto(named, options->buffers, wanted, options->stop.get_token())
            : session->session.Run(named, wanted);
    return results.ok() ? HandOver(*results, outputs) : results.status();
  });
}

TenonError* tenon_run_options_create(TenonRunOptions** out) {
  return tenon::CreateForC(out, [] { return TenonRunOptions(); });
}

void tenon_run_options_free(TenonRunOptions* options) { delete options; }

void tenon_run_options_cancel(TenonRunOptions* options) {
  if (options) options->stop.request_stop();
}

TenonError* tenon_run_options_set_output_buffer(TenonRunOptions* options, const char* output,
                                                void* data, size_t bytes) {
  return tenon::ReportToC([&] {
    if (!options || !output) return Status::Invalid("the options or the output's name are null");
    if (!data && bytes > 0) return Status::Invalid("the buffer is null");
    std::erase_if(options->buffers,
                  [&](const tenon::OutputBuffer& buffer) { return buffer.name == output; });
    if (data) options->buffers.push_back({output, {static_cast<std::byte*>(data), bytes}});
    return Status::Ok();
  });
}

const char* tenon_port_name(const TenonPort* port) {
  return port ? port->port.name.c_str() : nullptr;
}

TenonDType tenon_port_dtype(const TenonPort* port) {
  return port ? static_cast<TenonDType>(port->port.type.dtype) : 0;
}

TenonDType tenon_port_key_dtype(const TenonPort* port) {
  return port ? static_cast<TenonDType>(port->port.type.key) : 0;
}

int tenon_port_has_default(const TenonPort* port) { return port && port->port.has_default ? 1 : 0; }

int64_t tenon_port_rank(const TenonPort* port) {
  return port && port->port.type.shape ? std::ssize(*port->port.type.shape) : -1;
}

int64_t tenon_port_dim(const TenonPort* port, size_t axis) {
  const tenon::Extent* extent = ExtentOf(port, axis);
  return extent ? extent->size : -1;
}

const char* tenon_port_dim_name(const TenonPort* port, size_t axis) {
  const tenon::Extent* extent = ExtentOf(port, axis);
  return extent ? extent->name.c_str() : "";
}

TenonError* tenon_optimize(const char* path, const TenonOptions* options, TenonModel** out) {
  return tenon::CreateForC(out, [&] { return Optimized(path, options); });
}

TenonError* tenon_optimize_bytes(const void* data, size_t bytes, const TenonOptions* options,
                                 TenonModel** out) {
  return tenon::CreateForC(out, [&] { return Optimized(BytesOf(data, bytes, options), options); });
}

void tenon_model_free(TenonModel* model) { delete model; }

int64_t tenon_model_nodes_before(const TenonModel* model) {
  return model ? model->model.nodes_before() : 0;
}

int64_t tenon_model_nodes_after(const TenonModel* model) {
  return model ? model->model.nodes_after() : 0;
}

int64_t tenon_model_validated(const TenonModel* model) {
  return model ? model->model.report().validated : 0;
}

int64_t tenon_model_not_validated(const TenonModel* model) {
  return model ? model->model.report().not_validated : 0;
}

TenonError* tenon_model_save(const TenonModel* model, const char* path) {
  return tenon::ReportToC([&] {
    return model && path ? model->model.Save(path)
                         : Status::Invalid("the model or the path is null");
  });
}

TenonError* tenon_model_to_bytes(TenonModel* model, const void** data, size_t* bytes) {
  return tenon::ReportToC([&] {
    if (!model || !data || !bytes) return Status::Invalid("an argument is null");
    Status status;
    if (model->bytes.empty()) {
      Result<std::string> saved = model->model.ToBytes();
      status = saved.status();
      model->bytes = std::move(*saved);
    }
    *data = status.ok() ? model->bytes.data() : nullptr;
    *bytes = model->bytes.size();
    return status;
  });
}
