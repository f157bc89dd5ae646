// Transformers, shape rules and kernels that are written in Python.
#include "runtime/python/handles.h"

namespace tenon {
namespace {

// Before Python 3.12, an error that C raised may have no instance yet.
nb::object Normalized(const nb::python_error& error) {
  PyObject* type = error.type().inc_ref().ptr();
  PyObject* value = error.value().inc_ref().ptr();
  PyObject* traceback = error.traceback().release().ptr();
  PyErr_NormalizeException(&type, &value, &traceback);
  if (traceback) PyException_SetTraceback(value, traceback);
  Py_XDECREF(type);
  Py_XDECREF(traceback);
  return nb::steal(value);
}

// A function in Python, as something that can be copied and dropped without the GIL. The package
// keeps it alive, where the collector can see that.
class WeakFunction {
 public:
  explicit WeakFunction(const nb::handle& function)
      : reference_(nb::weakref(function).release().ptr(), [](PyObject* reference) {
          if (IsAbandoned()) return;
          const nb::gil_scoped_acquire acquired;
          Py_DECREF(reference);
        }) {}

  // Passes the function to `call`. What that raises becomes a std::runtime_error.
  template <class Call>
  auto operator()(const Call& call) const {
    if (IsInterrupted()) throw std::runtime_error("it was interrupted");
    const nb::gil_scoped_acquire acquired;
    try {
      return call(nb::handle(reference_.get())());
    } catch (const nb::python_error& error) {
      if (!error.matches(PyExc_Exception)) Interrupt(std::current_exception());
      const nb::object describe = nb::module_::import_("tenon._errors").attr("describe");
      throw std::runtime_error(nb::cast<std::string>(CallPython(describe, Normalized(error))));
    }
  }

 private:
  std::shared_ptr<PyObject> reference_;
};

// A Rewriter or a RuleContext, as Python may keep it past its callback.
template <class T>
struct Borrowed {
  T* operator->() const {
    if (!target)
      throw ExpiredHandle("a rewriter or a context was kept past the callback that got it");
    return target;
  }

  T* target;
};

template <class T>
class Loan {
 public:
  explicit Loan(T& target) : object_(nb::cast(Borrowed<T>{&target})) {}
  Loan(const Loan&) = delete;
  Loan& operator=(const Loan&) = delete;
  ~Loan() { nb::inst_ptr<Borrowed<T>>(object_)->target = nullptr; }

  const nb::object& object() const { return object_; }

 private:
  nb::object object_;
};

void AddTransformer(SessionOptions& options, std::string_view name,
                    const std::vector<std::string>& roots, const nb::handle& function, bool is_last,
                    std::string summary, const std::optional<Pattern>& pattern) {
  const auto transformer = [call = WeakFunction(function), pattern](Node node, Rewriter& rewriter) {
    // Most nodes do not match, and need not cost a call into Python.
    if (pattern && !pattern->MatchAt(node)) return Decline("the pattern does not match");
    return call([&](const nb::object& apply) {
      const Loan loan(rewriter);
      return nb::cast<Outcome>(
          CallPython(apply, nb::cast(node, nb::rv_policy::copy), loan.object()));
    });
  };
  options.AddTransformer(name, roots, transformer,
                         {is_last ? Stage::kLast : Stage::kFirst, std::move(summary)});
}

// It gives why the node cannot succeed, or an empty string.
ShapeRule RuleOf(const nb::handle& function) {
  if (function.is_none()) return nullptr;
  return [call = WeakFunction(function)](RuleContext& context) {
    return call([&](const nb::object& infer) {
      const Loan loan(context);
      auto refusal = nb::cast<std::string>(CallPython(infer, loan.object()));
      return refusal.empty() ? Status::Ok() : Status::Invalid(std::move(refusal));
    });
  };
}

// It gives the outputs, or a string that says why it cannot.
Kernel KernelOf(const nb::handle& function) {
  if (function.is_none()) return nullptr;
  return [call = WeakFunction(function)](KernelContext& c) {
    return call([&](const nb::object& run) {
      nb::list inputs;
      for (int i = 0; i < c.num_inputs(); ++i)
        inputs.append(c.input(i) ? nb::cast(c.input(i).Clone()) : nb::none());
      const nb::object outputs = CallPython(run, c.op(), inputs);
      if (nb::isinstance<nb::str>(outputs)) return Status::Invalid(nb::cast<std::string>(outputs));
      Status status;
      for (int i = 0; i < nb::len(outputs) && status.ok(); ++i)
        status = c.SetOutput(i, nb::cast<Tensor>(outputs[i]));
      return status;
    });
  };
}

using R = const Borrowed<Rewriter>&;

// A bad request raises at once, so that the traceback shows where it was made.
template <class T>
T Checked(R rewriter, T answer) {
  Raise(rewriter->status());
  return answer;
}

Node MakeControlFlow(R r, std::string_view op, const nb::list& inputs, const nb::list& attributes,
                     const std::vector<std::pair<std::string, nb::callable>>& builders) {
  std::vector<Subgraph> subgraphs;
  subgraphs.reserve(builders.size());
  for (const auto& builder : builders) {
    subgraphs.push_back({builder.first, [&builder](const std::vector<Value>& values) {
                           return ValuesOf(CallPython(builder.second, PlainValues(values)));
                         }});
  }
  return Checked(r, r->MakeControlFlow(op, ValuesOf(inputs), AttributesOf(attributes), subgraphs));
}

void BindRewriter(nb::module_& module) {
  using List = const nb::list&;
  using Name = std::string_view;
  const nb::class_<Outcome> outcome(module, "Outcome");
  module.def("decline", Decline);
  nb::class_<Borrowed<Rewriter>>(module, "Rewriter")
      .def("check", [](R r) { Raise(r->status()); })
      .def("opset", [](R r, Name domain) { return r->opset(domain); })
      .def("declare_tolerance", [](R r, double tolerance) { r->DeclareTolerance(tolerance); })
      .def("position", [](R r) { return r->position(); })
      .def("insert_before", [](R r, Node node) { r->InsertBefore(node); })
      .def("constant",
           [](R r, const Tensor& tensor, int dtype) {
             return Checked(r, r->Constant(tensor, static_cast<DType>(dtype)));
           })
      .def("input_type",
           [](R r, Name op, List inputs, int i) {
             return static_cast<int>(r->InputType(op, ValuesOf(inputs), i));
           })
      .def("make_node",
           [](R r, Name op, List inputs, List attributes, int outputs) {
             return Checked(r,
                            r->MakeNode(op, ValuesOf(inputs), AttributesOf(attributes), outputs));
           })
      .def("make",
           [](R r, Name op, List inputs) { return Checked(r, r->Make(op, ValuesOf(inputs))); })
      .def("make_control_flow", MakeControlFlow)
      .def("copy_node",
           [](R r, Node node, List inputs) { return Checked(r, r->Copy(node, ValuesOf(inputs))); })
      .def("copy_graph",
           [](R r, Graph graph, List arguments) {
             return Checked(r, r->Copy(graph, ValuesOf(arguments)));
           })
      .def("set_name", [](R r, Node node, Name name) { r->SetName(node, name); })
      .def("set_name", [](R r, Value value, Name name) { r->SetName(value, name); })
      .def("set_metadata", [](R r, Node n, Name key, Name value) { r->SetMetadata(n, key, value); })
      .def("replace", [](R r, Value from, Value to) { return Checked(r, r->Replace(from, to)); })
      .def("replace_node",
           [](R r, Node node, List values) {
             return Checked(r, r->Replace(node, ValuesOf(values)));
           })
      .def(
          "set_input",
          [](R r, Node node, int i, std::optional<Value> value) {
            return Checked(r, r->SetInput(node, i, value.value_or(Value())));
          },
          nb::arg(), nb::arg(), nb::arg().none());
}

void BindRuleContext(nb::module_& module) {
  using C = const Borrowed<RuleContext>&;
  using Plain = const nb::handle&;
  nb::class_<Borrowed<RuleContext>>(module, "RuleContext")
      .def("op", [](C c) { return c->op(); })
      .def("inputs",
           [](C c) {
             nb::list facts;
             for (int i = 0; i < c->num_inputs(); ++i)
               facts.append(c->has_input(i) ? nb::cast(c->input(i)) : nb::none());
             return facts;
           })
      .def("num_outputs", [](C c) { return c->num_outputs(); })
      .def(
          "set_output",
          [](C c, int i, int dtype, Plain shape) {
            c->SetOutput(i, static_cast<DType>(dtype), DimsOf(shape));
          },
          nb::arg(), nb::arg(), nb::arg().none())
      .def(
          "require_equal",
          [](C c, Plain a, Plain b, std::string_view what) {
            return PlainDim(c->RequireEqual(DimOf(a), DimOf(b), what));
          },
          nb::arg().none(), nb::arg().none(), nb::arg())
      .def(
          "require_at_most",
          [](C c, Plain a, Plain b, std::string_view what) {
            c->RequireAtMost(DimOf(a), DimOf(b), what);
          },
          nb::arg().none(), nb::arg().none(), nb::arg())
      .def(
          "broadcast",
          [](C c, Plain a, Plain b) { return PlainDims(c->Broadcast(DimsOf(a), DimsOf(b))); },
          nb::arg().none(), nb::arg().none());
}

}  // namespace

void BindExtension(nb::module_& module, nb::class_<SessionOptions>& options) {
  BindRewriter(module);
  BindRuleContext(module);
  options.def("add_transformer", AddTransformer, nb::arg(), nb::arg(), nb::arg(), nb::arg(),
              nb::arg(), nb::arg().none());
  options.def(
      "add_operator",
      [](SessionOptions& o, std::string_view domain, std::string_view type, const nb::handle& rule,
         const nb::handle& kernel) { o.AddOperator(domain, type, RuleOf(rule), KernelOf(kernel)); },
      nb::arg(), nb::arg(), nb::arg().none(), nb::arg().none());
}

}  // namespace tenon
