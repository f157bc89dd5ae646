// The C++ API as the Python package needs it. What can be said in Python is said there.
#include "runtime/python/native.h"

#include <nanobind/nanobind.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "tenon/testing.h"
#include "tools/cli/command_line.h"

namespace tenon {

void Raise(const Status& status) {
  if (status.ok()) return;
  nb::module_::import_("tenon._errors")
      .attr("raise_error")(static_cast<int>(status.code()), Text(status.message()));
}

namespace {

using Path = std::filesystem::path;
struct Map {
  Tensor keys;
  Tensor values;
};
using PlainDatum = std::variant<std::monostate, Tensor, Map, std::vector<Tensor>>;
using Feeds = std::vector<std::pair<std::string, PlainDatum>>;
using PlainExtent = std::variant<std::monostate, int64_t, std::string>;

std::string_view View(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

// `source` is a path, or else the bytes of a model.
Source SourceOf(const nb::handle& source, const Path& data_folder = {}) {
  if (!nb::isinstance<nb::bytes>(source)) return nb::cast<std::filesystem::path>(source);
  return Source::Bytes(View(nb::borrow<nb::bytes>(source)), data_folder);
}

Session CreateSession(const nb::handle& source, const SessionOptions& options,
                      const Path& data_folder) {
  return WithoutGil(
      [&, where = SourceOf(source, data_folder)] { return Session::Create(where, options); });
}

template <auto load>
auto Load(const nb::handle& source, const SessionOptions& options) {
  return WithoutGil([&, where = SourceOf(source)] { return load(where, options); });
}

// The caller keeps `array` alive.
Tensor ViewOf(int dtype, const nb::handle& array) {
  Py_buffer buffer;
  if (PyObject_GetBuffer(array.ptr(), &buffer, PyBUF_ND) != 0) throw nb::python_error();
  const std::unique_ptr<Py_buffer, void (*)(Py_buffer*)> held(&buffer, PyBuffer_Release);
  return Tensor::View(static_cast<DType>(dtype), Shape(buffer.shape, buffer.shape + buffer.ndim),
                      buffer.buf, buffer.len);
}

Tensor OfStrings(const Shape& shape, const nb::list& items) {
  std::vector<std::string_view> views(items.size());
  for (size_t i = 0; const nb::handle item : items) {
    Py_ssize_t size = 0;
    char* bytes = nullptr;
    const char* text = nullptr;
    if (PyUnicode_Check(item.ptr())) {
      text = PyUnicode_AsUTF8AndSize(item.ptr(), &size);
    } else if (!PyBytes_Check(item.ptr())) {
      PyErr_Format(PyExc_ValueError, "it holds a %S, where only strings are allowed",
                   item.type().attr("__name__").ptr());
    } else if (PyBytes_AsStringAndSize(item.ptr(), &bytes, &size) == 0) {
      text = bytes;
    }
    if (!text) throw nb::python_error();
    views[i++] = {text, static_cast<size_t>(size)};
  }
  return Tensor::View(shape, views).Clone();
}

// The buffer protocol. The tensor first becomes the only owner of its elements.
int GetBuffer(PyObject* self, Py_buffer* buffer, int flags) {
  const Result<std::span<std::byte>> bytes = nb::inst_ptr<Tensor>(self)->MutableBytes();
  if (bytes.ok())
    return PyBuffer_FillInfo(buffer, self, bytes->data(), std::ssize(*bytes), 0, flags);
  buffer->obj = nullptr;
  PyErr_NoMemory();
  return -1;
}

// The same with no copy, and so only for reading.
struct Elements {
  Tensor tensor;
};

int GetSharedBuffer(PyObject* self, Py_buffer* buffer, int flags) {
  const std::span<const std::byte> bytes = nb::inst_ptr<Elements>(self)->tensor.bytes();
  return PyBuffer_FillInfo(buffer, self, const_cast<std::byte*>(bytes.data()), std::ssize(bytes), 1,
                           flags);
}

void BindTensor(nb::module_& module) {
  static const PyType_Slot kSlots[] = {{Py_bf_getbuffer, reinterpret_cast<void*>(GetBuffer)}, {}};
  static const PyType_Slot kSharedSlots[] = {
      {Py_bf_getbuffer, reinterpret_cast<void*>(GetSharedBuffer)}, {}};
  nb::class_<Elements>(module, "Elements", nb::type_slots(kSharedSlots)).def(nb::init<Tensor>());
  nb::class_<Tensor>(module, "Tensor", nb::type_slots(kSlots))
      .def_static("view", ViewOf, nb::keep_alive<0, 2>())
      .def_static("of_strings", OfStrings)
      .def_prop_ro("dtype", [](const Tensor& t) { return static_cast<int>(t.dtype()); })
      .def_prop_ro("shape", [](const Tensor& t) { return t.shape(); })
      .def("strings", [](const Tensor& tensor) {
        nb::list items;
        for (const std::string_view item : tensor.values<std::string_view>())
          items.append(Text(item));
        return items;
      });
  nb::class_<Map>(module, "Map")
      .def(nb::init<Tensor, Tensor>(), nb::keep_alive<1, 2>(), nb::keep_alive<1, 3>())
      .def_rw("keys", &Map::keys)
      .def_rw("values", &Map::values);
  module.def("dtype_name", [](int dtype) { return Name(static_cast<DType>(dtype)); });
}

nb::object PlainShape(const Type& type) {
  if (!type.shape) return nb::none();
  nb::list shape;
  for (const Extent& extent : *type.shape) {
    shape.append(extent.size >= 0      ? nb::object(nb::int_(extent.size))
                 : extent.name.empty() ? nb::object(nb::none())
                                       : nb::object(Text(extent.name)));
  }
  return shape;
}

void BindDescriptions(nb::module_& module) {
  nb::class_<Type>(module, "Type")
      .def_prop_ro("is_tensor", [](const Type& t) { return t.kind == Type::Kind::kTensor; })
      .def_prop_ro("is_sequence", [](const Type& t) { return t.kind == Type::Kind::kSequence; })
      .def_prop_ro("is_map_sequence",
                   [](const Type& t) { return t.kind == Type::Kind::kMapSequence; })
      .def_prop_ro("key", [](const Type& t) { return static_cast<int>(t.key); })
      .def_ro("is_optional", &Type::optional)
      .def_prop_ro("dtype", [](const Type& t) { return static_cast<int>(t.dtype); })
      .def_prop_ro("shape", PlainShape);
  nb::class_<Port>(module, "Port")
      .def_prop_ro("name", [](const Port& port) { return Text(port.name); })
      .def_ro("type", &Port::type)
      .def_ro("has_default", &Port::has_default);
}

void SetInputShape(SessionOptions& options, std::string_view input,
                   const std::vector<PlainExtent>& plain) {
  std::vector<Extent> shape(plain.size());
  for (size_t i = 0; i < plain.size(); ++i) {
    if (const auto* size = std::get_if<int64_t>(&plain[i])) shape[i] = *size;
    if (const auto* name = std::get_if<std::string>(&plain[i])) shape[i] = *name;
  }
  options.SetInputShape(input, shape);
}

std::vector<Input> InputsOf(const Feeds& feeds) {
  std::vector<Input> inputs;
  for (const auto& [name, plain] : feeds) {
    const auto* tensor = std::get_if<Tensor>(&plain);
    const auto* items = std::get_if<std::vector<Tensor>>(&plain);
    const auto* map = std::get_if<Map>(&plain);
    inputs.push_back({name, tensor  ? *tensor
                            : items ? Datum::Sequence(*items)
                            : map   ? Datum::Map(map->keys, map->values)
                                    : Datum()});
  }
  return inputs;
}

void InitOptions(SessionOptions* options, bool logs_info, bool logs_warnings) {
  (new (options) SessionOptions)->CancelWhen(ShouldCancel);
  options->SetLogger([=](Severity severity, std::string_view message) {
    const bool is_warning = severity == Severity::kWarning;
    if (!(is_warning ? logs_warnings : logs_info) || IsInterrupted()) return;
    const nb::gil_scoped_acquire acquired;
    const nb::object log = nb::module_::import_("tenon._errors").attr("log");
    CallPython(log, is_warning, Text(message));
  });
}

void BindOptions(nb::module_& module) {
  using O = SessionOptions;
  constexpr auto kSelf = nb::rv_policy::none;
  nb::class_<O> options(module, "Options");
  BindExtension(module, options);
  options.def("__init__", InitOptions)
      .def("load_plugin", &O::LoadPlugin, kSelf)
      .def("set_level", [](O& o, int level) { o.SetLevel(static_cast<Level>(level)); })
      .def("set_check", [](O& o, int check) { o.SetCheck(static_cast<Check>(check)); })
      .def("set_input_shape", SetInputShape)
      .def("check_on", [](O& o, const Feeds& feeds) { o.CheckOn(InputsOf(feeds)); })
      .def("check_on_files", [](O& o, const Path& path) { o.CheckOn(path); })
      .def("set_threads", &O::SetThreads, kSelf)
      .def("save_optimized_model", &O::SaveOptimizedModel, kSelf)
      .def("set_dim", &O::SetDim, kSelf)
      .def("freeze_initializers", &O::FreezeInitializers, kSelf)
      .def("assume", &O::Assume, kSelf)
      .def("add_signature", &O::AddSignature, kSelf)
      .def("set_opset", &O::SetOpset, kSelf)
      .def("standard_ops", &O::StandardOps, kSelf)
      .def("set_precision",
           [](O& o, bool half) { o.SetPrecision(half ? DType::kFloat16 : DType::kFloat); })
      .def("set_value", &O::SetValue, kSelf)
      .def("cut_at", &O::CutAt, kSelf)
      .def("outputs_only", &O::OutputsOnly, kSelf)
      .def("check_shapes", &O::CheckShapes, kSelf)
      .def("list_rewrites", &O::ListRewrites, kSelf)
      .def("stop_after", &O::StopAfter, kSelf)
      .def("write_reproducers", &O::WriteReproducers, kSelf)
      .def("dump_after", &O::DumpAfter, kSelf)
      .def("disable", &O::Disable, kSelf)
      .def("run_only", &O::RunOnly, kSelf)
      .def("fail_on_violation", &O::FailOnViolation, kSelf);
}

std::vector<PlainDatum> Run(const Session& session, const Feeds& feeds,
                            const std::vector<std::string>& outputs,
                            const std::vector<std::pair<std::string, Tensor>>& writable,
                            const std::stop_source* stop, Profile* profile) {
  std::vector<OutputBuffer> buffers;
  for (const auto& [name, view] : writable)
    buffers.push_back({name, {const_cast<std::byte*>(view.bytes().data()), view.bytes().size()}});
  const std::vector<Input> inputs = InputsOf(feeds);
  const std::stop_token token = stop ? stop->get_token() : std::stop_token();
  std::vector<PlainDatum> results;
  for (const Datum& datum :
       WithoutGil([&] { return session.RunInto(inputs, buffers, outputs, token, profile); })) {
    results.push_back(datum.is_absent()     ? PlainDatum()
                      : datum.is_sequence() ? PlainDatum(datum.sequence())
                      : datum.is_map()      ? PlainDatum(Map{datum.keys(), datum.tensor()})
                                            : PlainDatum(datum.tensor()));
  }
  return results;
}

void BindSession(nb::module_& module) {
  nb::class_<std::stop_source>(module, "Stop")
      .def(nb::init<>())
      .def("request", [](std::stop_source& stop) { stop.request_stop(); })
      .def_prop_ro("requested", [](const std::stop_source& stop) { return stop.stop_requested(); });
  nb::class_<Profile>(module, "Profile")
      .def(nb::init<>())
      .def("totals", [](const Profile& p) { return Plain(WithoutGil([&] { return p.Totals(); })); })
      .def("write_trace", [](const Profile& p, const Path& path) {
        WithoutGil([&] { return p.WriteTrace(path); });
      });
  nb::class_<Session>(module, "Session")
      .def_static("create", CreateSession)
      .def("inputs", &Session::inputs)
      .def("outputs", &Session::outputs)
      .def("metadata", [](const Session& s) { return Plain(s.metadata()); })
      .def("report", [](const Session& s) { return Plain(s.report()); })
      .def("run", Run, nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg().none());
}

void BindModel(nb::module_& module) {
  using Name = std::string_view;
  nb::class_<Model>(module, "Model")
      .def("inputs", &Model::inputs)
      .def("outputs", &Model::outputs)
      .def("requirements", &Model::requirements)
      .def("assumptions", &Model::assumptions)
      .def("stats",
           [](const Model& m) { return Plain(std::vector{m.stats_before(), m.stats_after()}); })
      .def("report", [](const Model& m) { return Plain(m.report()); })
      .def("tensors", [](const Model& m) { return Plain(WithoutGil([&] { return m.Tensors(); })); })
      .def("info", [](const Model& m) { return Plain(WithoutGil([&] { return m.Info(); })); })
      .def("require_static", [](const Model& m) { WithoutGil([&] { return m.RequireStatic(); }); })
      .def("write_dot", [](const Model& m, const Path& path,
                           Name name) { WithoutGil([&] { return m.WriteDot(path, name); }); })
      .def("type_of",
           [](const Model& m, Name name) { return WithoutGil([&] { return m.TypeOf(name); }); })
      .def("explain", [](const Model& m,
                         Name name) { return Text(WithoutGil([&] { return m.Explain(name); })); })
      .def("save",
           [](const Model& m, const Path& path) { WithoutGil([&] { return m.Save(path); }); })
      .def("to_text", [](const Model& m) { return Text(WithoutGil([&] { return m.ToText(); })); })
      .def("to_bytes", [](const Model& m) {
        const std::string bytes = WithoutGil([&] { return m.ToBytes(); });
        return nb::bytes(bytes.data(), bytes.size());
      });
  module.def("transformer_names", [] {
    std::vector<std::string> names;
    for (const TransformerInfo& info : WithoutGil([] { return ListTransformers(); }))
      names.push_back(info.name);
    return names;
  });
  module.def("optimize", Load<Optimize>);
  module.def("infer_shapes", Load<InferShapes>);
  module.def("read_interface", [](const nb::handle& source) {
    const Interface declared =
        WithoutGil([where = SourceOf(source)] { return ReadInterface(where); });
    return nb::make_tuple(declared.inputs, declared.outputs);
  });
  module.def("diff", [](const nb::handle& first, const nb::handle& second,
                        const SessionOptions& options, double tolerance) {
    return Plain(WithoutGil(
        [&, a = SourceOf(first), b = SourceOf(second)] { return Diff(a, b, options, tolerance); }));
  });
}

void BindTesting(nb::module_& module) {
  using Graph = const nb::bytes&;
  module.def("check_rewrite", [](const SessionOptions& o, Graph before, Graph after, bool runs,
                                 double tolerance) {
    WithoutGil([&, a = View(before), b = View(after)] {
      return runs ? CheckRewrite(o, a, b, {}, tolerance) : CheckRewrite(o, a, b, Running::kSkip);
    });
  });
  module.def("check_unchanged", [](const SessionOptions& o, Graph graph, bool runs) {
    const Running running = runs ? Running::kCompare : Running::kSkip;
    WithoutGil([&, text = View(graph)] { return CheckUnchanged(o, text, running); });
  });
  module.def("check_sound", [](const SessionOptions& o, Graph graph) {
    WithoutGil([&, text = View(graph)] { return CheckSound(o, text); });
  });
  module.def("search_for_fault", [](const SessionOptions& o, Graph example, int variants,
                                    uint32_t seed, const std::vector<int>& opsets) {
    const FaultSearchResult found = WithoutGil(
        [&, text = View(example)] { return SearchForFault(o, text, {variants, seed, opsets}); });
    return nb::make_tuple(found.tried, found.rewritten, Text(found.model), Text(found.report));
  });
}

// `load` takes the path of a plugin in Python and the options, and gives an error or nothing.
int RunCommand(const std::vector<nb::bytes>& arguments, const nb::callable& load) {
  std::vector<const char*> words;
  words.reserve(arguments.size());
  for (const nb::bytes& argument : arguments) words.push_back(argument.c_str());
  const auto load_python = [&](const Path& path, SessionOptions& options) {
    const nb::gil_scoped_acquire acquired;
    return nb::cast<std::string>(load(path, nb::cast(&options, nb::rv_policy::reference)));
  };
  return WithoutGil([&] { return Result<int>(cli::Main(words, load_python)); });
}

}  // namespace
}  // namespace tenon

// NOLINTNEXTLINE(performance-unnecessary-value-param): the macro takes the module by value
NB_MODULE(_native, module) {
  module.def("version", tenon::Version);
  tenon::BindInterpreter(module);
  tenon::BindTensor(module);
  tenon::BindDescriptions(module);
  tenon::BindGraph(module);
  tenon::BindOptions(module);
  tenon::BindSession(module);
  tenon::BindModel(module);
  tenon::BindTesting(module);
  module.def("run_command", tenon::RunCommand);
}
