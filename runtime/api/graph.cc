#include "runtime/api/conversions.h"
#include "transformers/rewriting/rewriter.h"

namespace tenon {
namespace {

const core::Op& In(Op op) { return Access::Unwrap(op) ? *Access::Unwrap(op) : Empty<core::Op>(); }

template <class T>
T FindOrEmpty(Op op, std::string_view attribute) {
  const T* value = In(op).Find<T>(attribute);
  return value ? *value : T();
}

std::vector<int64_t> ToVector(const core::Ints& ints) { return {ints.begin(), ints.end()}; }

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
    const auto add = [&]<class T>(const T& value) {
      if constexpr (std::is_same_v<T, core::Ints>) {
        outer.push_back({attribute.name, ToVector(value)});
      } else if constexpr (std::is_same_v<T, core::Tensor>) {
        outer.push_back({attribute.name, FromCore(value)});
      } else if constexpr (!std::is_same_v<T, std::monostate> && !std::is_same_v<T, core::Type>) {
        outer.push_back({attribute.name, value});
      }
    };
    std::visit(add, attribute.value);
  }
  return outer;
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

std::string_view Value::name() const {
  return *this ? Access::Unwrap(*this)->name() : std::string_view();
}

Fact Value::fact() const {
  if (!*this) return {};
  return Access::Wrap(static_cast<const core::Rewriter*>(rewriter_)->fact(Access::Unwrap(*this)));
}

Node Value::producer() const {
  if (!*this) return {};
  const auto& rewriter = *static_cast<const core::Rewriter*>(rewriter_);
  return Access::Wrap(rewriter.Inspect(Access::Unwrap(*this)), rewriter_);
}

std::vector<Node> Value::users() const {
  std::vector<Node> nodes;
  if (!*this) return nodes;
  for (const core::Use& use : Access::Unwrap(*this)->uses()) {
    if (!use.user().is_return()) nodes.push_back(Access::Wrap(&use.user(), rewriter_));
  }
  return nodes;
}

bool Value::is_result() const {
  if (!*this) return false;
  for (const core::Use& use : Access::Unwrap(*this)->uses()) {
    if (use.user().is_return()) return true;
  }
  return false;
}

bool Value::has_one_use() const { return *this && Access::Unwrap(*this)->has_one_use(); }

Op Node::op() const { return *this ? Access::Wrap(Access::Unwrap(*this)->op()) : Op(); }
bool Node::Is(std::string_view op_name) const { return *this && op().name() == op_name; }
std::string Node::path() const { return *this ? core::Path(*Access::Unwrap(*this)) : ""; }
int Node::num_inputs() const { return *this ? Access::Unwrap(*this)->num_inputs() : 0; }
int Node::num_outputs() const { return *this ? Access::Unwrap(*this)->num_outputs() : 0; }

Value Node::input(int i) const {
  if (i < 0 || i >= num_inputs()) return {};
  return Access::Wrap(Access::Unwrap(*this)->input(i), rewriter_);
}

std::vector<Value> Node::inputs() const {
  std::vector<Value> values;
  for (int i = 0; i < num_inputs(); ++i) values.push_back(input(i));
  return values;
}

Value Node::output(int i) const {
  if (i < 0 || i >= num_outputs()) return {};
  return Access::Wrap(Access::Unwrap(*this)->output(i), rewriter_);
}

}  // namespace tenon
