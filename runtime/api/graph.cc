#include "graph/onnx/metadata.h"
#include "runtime/api/callback.h"
#include "transformers/rewriting/rewriter.h"

namespace tenon {
namespace {

const core::Op& In(Op op) { return Unwrap(op) ? *Unwrap(op) : Empty<core::Op>(); }

template <class T>
T FindOrEmpty(Op op, std::string_view attribute) {
  const T* value = In(op).Find<T>(attribute);
  return value ? *value : T();
}

std::vector<int64_t> ToVector(const core::Ints& ints) { return {ints.begin(), ints.end()}; }

std::optional<Attribute> Convert(std::string_view name, const core::Attribute::Payload& payload) {
  const auto convert = [&]<class T>(const T& value) -> std::optional<Attribute> {
    if constexpr (std::is_same_v<T, core::Ints>) {
      return Attribute{std::string(name), ToVector(value)};
    } else if constexpr (std::is_same_v<T, core::Tensor>) {
      return Attribute{std::string(name), FromCore(value)};
    } else if constexpr (std::is_same_v<T, std::monostate> || std::is_same_v<T, core::Type>) {
      return std::nullopt;
    } else {
      return Attribute{std::string(name), value};
    }
  };
  return std::visit(convert, payload);
}

// The handle of what `from` leads to, which is empty if that is.
template <class To, class From, class Step>
To Follow(const From& from, const Step& step) {
  return from ? Callback::Of(from).template Wrap<To>(step(*Unwrap(from))) : To();
}

}  // namespace

std::string_view Op::name() const { return In(*this).name(); }
int Op::opset() const { return In(*this).opset(); }
bool Op::Has(std::string_view attribute) const { return In(*this).Has(attribute); }

int64_t Op::GetInt(std::string_view attribute, int64_t fallback) const {
  return In(*this).Int(attribute, fallback);
}

float Op::GetFloat(std::string_view attribute, float fallback) const {
  return In(*this).Float(attribute, fallback);
}

std::string Op::GetString(std::string_view attribute, std::string_view fallback) const {
  return std::string(In(*this).String(attribute, fallback));
}

std::vector<int64_t> Op::GetInts(std::string_view attribute) const {
  return ToVector(In(*this).IntList(attribute));
}

std::vector<float> Op::GetFloats(std::string_view attribute) const {
  return FindOrEmpty<std::vector<float>>(*this, attribute);
}

std::vector<std::string> Op::GetStrings(std::string_view attribute) const {
  return FindOrEmpty<std::vector<std::string>>(*this, attribute);
}

Tensor Op::GetTensor(std::string_view attribute) const {
  return FromCore(FindOrEmpty<core::Tensor>(*this, attribute));
}

Attributes Op::attributes() const {
  Attributes outer;
  for (const core::Attribute& attribute : In(*this).attributes()) {
    if (auto converted = Convert(attribute.name, attribute.value))
      outer.push_back(*std::move(converted));
  }
  return outer;
}

std::optional<Attribute> Op::GetOrDefault(std::string_view attribute) const {
  return Convert(attribute, In(*this).ValueOrDefault(attribute));
}

core::StatusOr<core::Attributes> ToCore(const Attributes& attributes) {
  core::Attributes inner;
  for (const Attribute& attribute : attributes) {
    if (std::ranges::count(attributes, attribute.name, &Attribute::name) > 1)
      return core::Invalid("the attribute '", attribute.name, "' is given twice");
    core::Attribute::Payload& payload = inner.emplace_back(core::Attribute{attribute.name}).value;
    const auto set = [&]<class T>(const T& value) -> core::Status {
      if constexpr (std::is_same_v<T, std::vector<int64_t>>) {
        payload = core::Ints(value.begin(), value.end());
      } else if constexpr (std::is_same_v<T, Tensor>) {
        ASSIGN_OR_RETURN(payload, ToOwnedCore(value));
      } else {
        payload = value;
      }
      return core::OkStatus();
    };
    RETURN_IF_ERROR(core::Within(attribute.name, std::visit(set, attribute.value)));
  }
  return inner;
}

std::string_view Value::name() const { return *this ? Unwrap(*this)->name() : std::string_view(); }

Fact Value::fact() const {
  return Follow<Fact>(*this, [&](auto& v) { return &Callback::Of(*this).rewriter().fact(&v); });
}

Node Value::producer() const {
  return Follow<Node>(*this, [&](auto& v) { return Callback::Of(*this).rewriter().Inspect(&v); });
}

Graph Value::graph() const {
  return Follow<Graph>(*this, [](auto& v) { return v.is_constant() ? nullptr : &v.graph(); });
}

std::vector<Node> Value::users() const {
  std::vector<Node> nodes;
  if (!*this) return nodes;
  const Callback& callback = Callback::Of(*this);
  for (const core::Use& use : Unwrap(*this)->uses()) {
    if (!use.user().is_return()) nodes.push_back(callback.Wrap<Node>(&use.user()));
  }
  return nodes;
}

bool Value::is_result() const {
  if (!*this) return false;
  for (const core::Use& use : Unwrap(*this)->uses()) {
    if (use.user().is_return()) return true;
  }
  return false;
}

bool Value::has_one_use() const { return *this && Unwrap(*this)->has_one_use(); }

Op Node::op() const {
  return Follow<Op>(*this, [](auto& node) { return &node.op(); });
}

bool Node::Is(std::string_view op_name) const { return *this && op().name() == op_name; }
std::string_view Node::name() const { return *this ? Unwrap(*this)->name() : std::string_view(); }
std::string Node::path() const { return *this ? core::Path(*Unwrap(*this)) : ""; }
int Node::num_inputs() const { return *this ? Unwrap(*this)->num_inputs() : 0; }
int Node::num_outputs() const { return *this ? Unwrap(*this)->num_outputs() : 0; }

std::map<std::string, std::string> Node::metadata() const {
  if (!*this) return {};
  return core::ReadMetadata(*Unwrap(*this));
}

Value Node::input(int i) const {
  return Follow<Value>(*this, [&](auto& node) { return i < 0 ? nullptr : node.input(i); });
}

std::vector<Value> Node::inputs() const {
  if (!*this) return {};
  return Callback::Of(*this).Wrap(Unwrap(*this)->inputs());
}

Value Node::output(int i) const {
  if (i < 0 || i >= num_outputs()) return {};
  return Callback::Of(*this).Wrap<Value>(Unwrap(*this)->output(i));
}

std::vector<Value> Node::outputs() const {
  if (!*this) return {};
  return Callback::Of(*this).Wrap(Unwrap(*this)->outputs());
}

Graph Node::graph() const {
  return Follow<Graph>(*this, [](auto& node) { return &node.graph(); });
}

Graph Node::subgraph(std::string_view attribute) const {
  return Follow<Graph>(
      *this, [&](auto& node) { return attribute.empty() ? nullptr : node.subgraph(attribute); });
}

std::vector<Graph> Node::subgraphs() const {
  std::vector<Graph> graphs;
  if (!*this) return graphs;
  for (const core::Graph* graph : Unwrap(*this)->subgraphs()) {
    if (!graph->is_callee()) graphs.push_back(Callback::Of(*this).Wrap<Graph>(graph));
  }
  return graphs;
}

Node Graph::owner() const {
  return Follow<Node>(*this, [](auto& graph) { return graph.owner(); });
}

std::string_view Graph::attribute() const {
  return *this ? Unwrap(*this)->notes().attribute : std::string_view();
}

std::vector<Value> Graph::inputs() const {
  if (!*this) return {};
  return Callback::Of(*this).Wrap(Unwrap(*this)->inputs());
}

std::vector<Node> Graph::nodes() const {
  std::vector<Node> nodes;
  if (!*this) return nodes;
  const Callback& callback = Callback::Of(*this);
  for (const core::Node& node : Unwrap(*this)->nodes()) nodes.push_back(callback.Wrap<Node>(&node));
  return nodes;
}

std::vector<Value> Graph::results() const {
  if (!*this) return {};
  return Callback::Of(*this).Wrap(Unwrap(*this)->return_node().inputs());
}

}  // namespace tenon
