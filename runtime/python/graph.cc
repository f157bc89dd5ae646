// The handles through which a callback reads a graph, and patterns.
#include "runtime/python/handles.h"

namespace tenon {
namespace {

nb::bytes Bytes(const std::string& text) { return nb::bytes(text.data(), text.size()); }

std::string StringOf(const nb::handle& bytes) {
  const auto cast = nb::cast<nb::bytes>(bytes);
  return {cast.c_str(), cast.size()};
}

nb::object PlainAttribute(const Attribute& attribute) {
  const auto convert = []<class T>(const T& value) -> nb::object {
    if constexpr (std::is_same_v<T, std::string>) {
      return Bytes(value);
    } else if constexpr (std::is_same_v<T, std::vector<std::string>>) {
      nb::list items;
      for (const std::string& item : value) items.append(Bytes(item));
      return items;
    } else {
      return nb::cast(value, nb::rv_policy::copy);
    }
  };
  return std::visit(convert, attribute.value);
}

// A list's items are all of one type.
decltype(Attribute::value) AttributeOf(const nb::handle& value) {
  if (nb::isinstance<nb::int_>(value)) return nb::cast<int64_t>(value);
  if (nb::isinstance<nb::float_>(value)) return static_cast<float>(nb::cast<double>(value));
  if (nb::isinstance<nb::bytes>(value)) return StringOf(value);
  if (!nb::isinstance<nb::list>(value)) return nb::cast<Tensor>(value).Clone();
  if (nb::len(value) == 0 || nb::isinstance<nb::int_>(value[0]))
    return nb::cast<std::vector<int64_t>>(value);
  if (nb::isinstance<nb::float_>(value[0])) return nb::cast<std::vector<float>>(value);
  std::vector<std::string> strings;
  for (const nb::handle item : value) strings.push_back(StringOf(item));
  return strings;
}

template <class Handle>
nb::class_<Handle> BindHandle(nb::module_& module, const char* name) {
  return nb::class_<Handle>(module, name)
      .def("same", [](const Handle& a, const Handle& b) { return a == b; })
      .def("hash", &Handle::hash);
}

void BindDims(nb::module_& module) {
  using Plain = const nb::handle&;
  nb::class_<Dim>(module, "Dim").def("text", [](Dim dim) { return Text(ToString(dim)); });
  const std::pair<const char*, Dim (*)(Dim, Dim)> arithmetic[] = {{"add", operator+ },
                                                                   {"subtract", operator- },
                                                                    {"multiply", operator* },
                                                                     {"floor_div", FloorDiv},
                                                                     {"mod", Mod},
                                                                     {"minimum", Min},
                                                                     {"maximum", Max}};
  for (const auto& [name, function] : arithmetic) {
    module.def(
        name,
        [function = function](Plain a, Plain b) { return PlainDim(function(DimOf(a), DimOf(b))); },
        nb::arg().none(), nb::arg().none());
  }
  const std::pair<const char*, bool (*)(Dim, Dim)> relations[] = {{"surely_equal", SurelyEqual},
                                                                  {"surely_differ", SurelyDiffer},
                                                                  {"surely_at_most", SurelyAtMost}};
  for (const auto& [name, function] : relations) {
    module.def(
        name, [function = function](Plain a, Plain b) { return function(DimOf(a), DimOf(b)); },
        nb::arg().none(), nb::arg().none());
  }
}

// `accept` is given the values of `parts` in each match, until it takes one.
bool MatchAt(const Pattern& pattern, Node root, const std::vector<Pattern>& parts,
             const nb::callable& accept) {
  return static_cast<bool>(pattern.MatchAt(root, [&](const Match& match) {
    nb::list values;
    for (const Pattern& part : parts) values.append(OrNone(match[part]));
    return nb::cast<bool>(accept(values));
  }));
}

void BindPattern(nb::module_& module) {
  using P = const Pattern&;
  nb::class_<Pattern>(module, "Pattern")
      .def(nb::init<>())
      .def(nb::init<double>())
      .def_static(
          "call",
          [](std::string_view op, const std::vector<Pattern>& inputs, const nb::list& attributes) {
            return Call(op, inputs, AttributesOf(attributes));
          })
      .def("add", [](P a, P b) { return a + b; })
      .def("subtract", [](P a, P b) { return a - b; })
      .def("multiply", [](P a, P b) { return a * b; })
      .def("divide", [](P a, P b) { return a / b; })
      .def("either", [](P a, P b) { return a | b; })
      // A product with a predicate is not regrouped with those around it.
      .def("whole", [](P p) { return p.If([](Value) { return true; }); })
      .def("with_more_inputs", &Pattern::WithMoreInputs)
      .def("shared", &Pattern::Shared)
      .def("or_omitted", &Pattern::OrOmitted)
      .def("roots", &Pattern::roots)
      .def("match_at", MatchAt);
}

}  // namespace

nb::list PlainValues(const std::vector<Value>& values) {
  nb::list plain;
  for (const Value value : values) plain.append(OrNone(value));
  return plain;
}

std::vector<Value> ValuesOf(const nb::handle& values) {
  std::vector<Value> handles;
  for (const nb::handle value : values)
    handles.push_back(value.is_none() ? Value() : nb::cast<Value>(value));
  return handles;
}

nb::object PlainDim(Dim dim) {
  if (!dim.is_known()) return nb::none();
  return dim.value() ? nb::cast(dim.value()) : nb::cast(dim, nb::rv_policy::copy);
}

nb::object PlainDims(const std::optional<Dims>& dims) {
  if (!dims) return nb::none();
  nb::list plain;
  for (const Dim dim : *dims) plain.append(PlainDim(dim));
  return plain;
}

Dim DimOf(const nb::handle& dim) {
  if (dim.is_none()) return {};
  return nb::isinstance<Dim>(dim) ? nb::cast<Dim>(dim) : Dim(nb::cast<int64_t>(dim));
}

std::optional<Dims> DimsOf(const nb::handle& dims) {
  if (dims.is_none()) return std::nullopt;
  Dims converted;
  for (const nb::handle dim : dims) converted.push_back(DimOf(dim));
  return converted;
}

nb::list PlainAttributes(const Attributes& attributes) {
  nb::list pairs;
  for (const Attribute& attribute : attributes)
    pairs.append(nb::make_tuple(Text(attribute.name), PlainAttribute(attribute)));
  return pairs;
}

Attributes AttributesOf(const nb::handle& pairs) {
  Attributes attributes;
  for (const nb::handle pair : pairs)
    attributes.push_back({nb::cast<std::string>(pair[0]), AttributeOf(nb::object(pair[1]))});
  return attributes;
}

void BindGraph(nb::module_& module) {
  nb::register_exception_translator([](const std::exception_ptr& thrown, void*) {
    try {
      std::rethrow_exception(thrown);
    } catch (const ExpiredHandle& error) {
      PyErr_SetString(PyExc_ReferenceError, error.what());
    }
  });
  BindDims(module);
  nb::class_<Fact>(module, "Fact")
      .def("dtype", [](Fact f) { return static_cast<int>(f.dtype()); })
      .def("shape", [](Fact f) { return PlainDims(f.shape()); })
      .def("elements", [](Fact f) { return PlainDims(f.elements()); })
      .def("constant", [](Fact f) { return OrNone(f.constant()); })
      .def("text", [](Fact f) { return Text(ToString(f)); });
  nb::class_<Op>(module, "Op")
      .def("name", [](Op op) { return Text(op.name()); })
      .def("attributes", [](Op op) { return PlainAttributes(op.attributes()); })
      .def("get_or_default", [](Op op, std::string_view name) {
        const std::optional<Attribute> attribute = op.GetOrDefault(name);
        return attribute ? PlainAttribute(*attribute) : nb::none();
      });
  BindHandle<Value>(module, "Value")
      .def("name", [](Value v) { return Text(v.name()); })
      .def("fact", &Value::fact)
      .def("producer", [](Value v) { return OrNone(v.producer()); })
      .def("graph", [](Value v) { return OrNone(v.graph()); })
      .def("users", &Value::users)
      .def("is_result", &Value::is_result)
      .def("has_one_use", &Value::has_one_use);
  BindHandle<Node>(module, "Node")
      .def("op", &Node::op)
      .def("name", [](Node n) { return Text(n.name()); })
      .def("path", [](Node n) { return Text(n.path()); })
      .def("metadata", [](Node n) { return Plain(n.metadata()); })
      .def("inputs", [](Node n) { return PlainValues(n.inputs()); })
      .def("outputs", &Node::outputs)
      .def("graph", &Node::graph)
      .def("subgraphs", &Node::subgraphs);
  BindHandle<Graph>(module, "Graph")
      .def("owner", [](Graph g) { return OrNone(g.owner()); })
      .def("attribute", [](Graph g) { return Text(g.attribute()); })
      .def("inputs", &Graph::inputs)
      .def("nodes", &Graph::nodes)
      .def("results", [](Graph g) { return PlainValues(g.results()); });
  BindPattern(module);
}

}  // namespace tenon
